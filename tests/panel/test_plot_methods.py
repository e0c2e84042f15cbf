import vl_convert

import fir

LOW, HIGH = {"x@2": "low"}, {"x@2": "high"}


def test_charts_render_the_values_of_their_frames(model):
    def render_svg(chart):
        return vl_convert.vegalite_to_svg(chart.to_dict())

    rule, comparison = model.rules().row(0, named=True), model.counterfactual(LOW, HIGH)
    assert f"{rule['probability']:.0%} ({rule['count']})" in render_svg(
        fir.charts.rule_heat_map(model.rules())
    )
    assert f">{comparison.table['after'][2]:.0%}<" in render_svg(comparison.plot())
    assert render_svg(model.plot()).count(">least<") == 2
    assert ">observed<" in render_svg(model.test("x", draws=99).plot())
