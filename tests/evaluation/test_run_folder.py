from robust_repr.evaluation.run_folder import write_run


def test_a_model_card_is_replaced_only_while_it_is_unedited(tmp_path):
    card = tmp_path / "README.md"
    for content in ("first", "second"):
        write_run(tmp_path, {}, {}, None, overwrite=True, card=content)
        assert card.read_text() == content
    write_run(tmp_path, {}, {}, None, overwrite=True)
    assert not card.exists()

    write_run(tmp_path, {}, {}, None, overwrite=True, card="third")
    card.write_text("third, with my notes")
    write_run(tmp_path, {}, {}, None, overwrite=True, card="fourth")
    assert card.read_text() == "third, with my notes"
