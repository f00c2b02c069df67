from hf_hiergnn.explain.origins import Origin, Places


def test_each_file_counts_its_own_pages_if_it_has_any():
    files = {"a.txt": "A1\fA2\f\fA4", "b.docx": "B", "c.PDF": "C", "d.pptx": "D1\fD2"}
    text = "\n\n".join(files.values())
    places = Places(text, [Origin(name, text.index(own)) for name, own in files.items()])
    assert [places.of(text.index(each)) for each in ("A1", "A4", "B", "C", "D1", "D2")] == [
        ("a.txt", 1),
        ("a.txt", 4),
        ("b.docx", None),
        ("c.PDF", 1),
        ("d.pptx", 1),
        ("d.pptx", 2),
    ]
