{# A table of the Word exhibit. Header rows repeat on each page; a table under 25 rows is not split. #}
{% macro cell(text, left=false, bold=false, span=1, rule=false, indent=false) -%}
<w:tc>{% if span > 1 or rule %}<w:tcPr><w:gridSpan w:val="{{ span }}"/><w:tcBorders><w:bottom w:val="single" w:sz="6" w:color="1B2430"/></w:tcBorders><w:vAlign w:val="bottom"/></w:tcPr>{% endif -%}
<w:p><w:pPr><w:pStyle w:val="Cell"/>{% if rows | length < 25 %}<w:keepNext/>{% endif %}{% if indent %}<w:ind w:left="80"/>{% endif %}<w:jc w:val="{{ 'center' if span > 1 else 'left' if left else 'right' }}"/></w:pPr><w:r><w:rPr>{% if bold %}<w:b/>{% endif %}{% if is_dense %}<w:sz w:val="{{ 12 if columns | length > 14 else 13 }}"/>{% endif %}</w:rPr><w:t>{{ text }}</w:t></w:r></w:p></w:tc>
{%- endmacro %}
<w:tbl {{ namespace | safe }}>
<w:tblPr><w:tblW w:w="{{ widths | sum }}" w:type="dxa"/><w:tblBorders><w:bottom w:val="single" w:sz="4" w:color="8A94A0"/><w:insideH w:val="single" w:sz="2" w:color="D9DDE3"/></w:tblBorders><w:tblLayout w:type="fixed"/><w:tblCellMar><w:left w:w="40" w:type="dxa"/><w:right w:w="40" w:type="dxa"/></w:tblCellMar></w:tblPr>
<w:tblGrid>{% for width in widths %}<w:gridCol w:w="{{ width }}"/>{% endfor %}</w:tblGrid>
{% if columns | groups | length > 1 %}
<w:tr><w:trPr><w:tblHeader/></w:trPr>{% for group, span in columns | groups %}{% for _ in range(1 if group else span) %}{{ cell(group, bold=true, span=span if group else 1) }}{% endfor %}{% endfor %}</w:tr>
{% endif %}
<w:tr><w:trPr><w:tblHeader/></w:trPr>{% for column in columns %}{{ cell(column.label, loop.first or column.format == "text", bold=true, rule=true, indent=not loop.first) }}{% endfor %}</w:tr>
{% for row in rows %}
<w:tr><w:trPr><w:cantSplit/></w:trPr>{% for text in row %}{{ cell(text, loop.first or columns[loop.index0].format == "text", indent=not loop.first and columns[loop.index0].format == "text") }}{% endfor %}</w:tr>
{% endfor %}
</w:tbl>
