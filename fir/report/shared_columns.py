"""The columns that many tables share."""

from fir.report.table_definition import Column

UTILITY = Column("utility_name", "Utility", meaning="The name under which it files with EIA.")
UTILITY_ID = Column("utility_id", "Id", "id", meaning="EIA's number for the utility.")
STATE = Column("state", "State", meaning="The state's two-letter code.")
STATE_NAME = Column("state_name", "State", meaning="The state's name.")
IDENTITY_COLUMNS = [UTILITY, UTILITY_ID, STATE]
YEAR = Column("year", "Year", "id", meaning="The calendar year that the figures describe.")
OWNERSHIP = Column("ownership", "Ownership", meaning="The kind of owner.")
CUSTOMERS = Column(
    "customers",
    "Customers",
    "count",
    meaning="The utility's customers in the state.",
    unit="customers",
)
AMI_SHARE = Column(
    "ami_share",
    "Smart meters",
    "percent",
    meaning="The share of meters with two-way communication (AMI).",
)
WORKBOOK = Column("workbook", "Workbook", meaning="EIA's file that holds the row.")
SHEET = Column("sheet", "Sheet", meaning="The workbook's sheet that holds the row.")
SHEET_ROW = Column("sheet_row", "Row", "id", meaning="The row's number as Excel shows it.")
DOUBTFUL = Column(
    "doubtful",
    "Doubtful",
    meaning="Whether a flag casts doubt on the filing's indices. It counts as filed all the same.",
)
CUTOFF = Column(
    "momentary_cutoff",
    "Momentary cut-off",
    meaning="The length under which an interruption is not counted; five minutes under IEEE.",
)
PRICE = Column(
    "residential_cents_per_kwh",
    "Price, cents a kWh",
    "1f",
    "Households",
    meaning="The average residential price, where the utility supplies the energy too.",
    unit="cents per kWh, not adjusted for inflation",
)
BILL = Column(
    "residential_bill_usd",
    "Yearly bill",
    "dollars",
    "Households",
    meaning="The average residential bill, where the utility supplies the energy too.",
    unit="dollars a year, not adjusted for inflation",
)
