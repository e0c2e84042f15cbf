import fir


def test_folds_are_grouped_by_entity_without_a_time_column(make_panel):
    fitted = fir.fit(make_panel().drop("year"), "y", ["x"], entity="unit")
    folds = fitted.design.frame.with_columns(fold=fitted.folds.fold)
    assert folds.n_unique(["unit", "fold"]) == 60
    assert folds["fold"].value_counts()["count"].to_list() == [180] * 5
