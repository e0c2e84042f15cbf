from fir.report.glossary import find_undefined_terms


def test_terms_are_found_in_any_case_number_and_hyphenation():
    page = "<p>Smart-meter adoption, and one MAJOR\nevent's SAIDI</p>"
    assert list(find_undefined_terms(page)) == ["SAIDI", "Major events", "Smart meters"]


def test_markup_and_substrings_do_not_match():
    assert find_undefined_terms('<a title="SAIDI">Miami, saidi</a><script>"CAIDI"</script>') == {}


def test_term_defined_on_the_page_is_omitted():
    assert list(find_undefined_terms("<dfn>smart meter</dfn> smart meters and SAIFI")) == ["SAIFI"]
