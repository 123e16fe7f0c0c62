"""A deck of slides is read as its reader sees it."""

from tests.readers.files import LINK, MERGED, ROWS, TABLE_AS_READ, deck, strict


def test_a_raised_digit_never_joins_a_number(text_of):
    data = deck(("$49", {}), ("1", {"baseline": "30000"}), (" a year", {}))
    assert text_of("pptx", data) == "$49¹ a year"


def test_struck_text_is_not_current(text_of):
    data = deck(("Now ", {}), ("240", {"strike": "sngStrike"}), ("190 euros", {}))
    assert text_of("pptx", data) == "Now 190 euros"


def hide_slides(slide):
    slide.notes_slide.notes_text_frame.text = "Secret"
    slide.shapes.add_textbox(-500, 0, 99, 99).text = "Secret"
    other = slide.part.package.presentation_part.presentation.slides.add_slide(slide.slide_layout)
    other.shapes.add_textbox(0, 0, 99, 99).text = "Secret"
    other.element.set("show", "0")


def test_what_nobody_can_see_is_not_read(text_of):
    assert text_of("pptx", deck(("Shown", {}), edit=hide_slides)) == "Shown"


def slide_table(slide):
    table = slide.shapes.add_table(4, 3, 0, 0, 999, 999).table
    for place, text in zip(table.iter_cells(), sum(ROWS, []), strict=True):  # noqa: RUF017
        place.text = text
    for top, left, bottom, right in MERGED:
        table.cell(top, left).merge(table.cell(bottom, right))


def test_each_value_is_under_its_own_header(text_of):
    assert text_of("pptx", deck(edit=slide_table)) == TABLE_AS_READ


def number_slide(slide):
    frame = slide.shapes[0].text_frame
    frame.text = "Pack\nPost"
    for line in frame.paragraphs:
        looks = line._p.get_or_add_pPr()
        tag = looks.tag.replace("pPr", "buAutoNum")
        looks.append(looks.makeelement(tag, {"type": "arabicPeriod", "startAt": "3"}))


def test_a_list_keeps_its_numbers(text_of):
    assert text_of("pptx", deck(edit=number_slide)) == "3. Pack\n4. Post"


def link_slide(slide):
    slide.shapes[0].text_frame.paragraphs[0].runs[0].hyperlink.address = LINK


def test_a_link_keeps_its_address(text_of):
    assert text_of("pptx", deck(("form", {}), edit=link_slide)) == f"[form]({LINK})"


def test_rarer_ways_to_save_a_file(text_of):
    assert text_of("pptx", strict(deck(("Łódź", {})))) == "Łódź"
