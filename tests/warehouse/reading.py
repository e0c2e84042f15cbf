from fir.store import connect


def fetch_rows(home, query):
    with connect(home) as db:
        return db.execute(query).fetchall()
