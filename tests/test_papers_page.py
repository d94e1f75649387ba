from benchmarks.papers.page import Page


def test_a_table_replaces_only_its_own_part_of_the_page(tmp_path):
    path = tmp_path / "papers.md"
    other = "<!-- figure-11-eth -->\nkept\n<!-- /figure-11-eth -->\n"
    path.write_text(f"Before\n<!-- figure-11 -->\nold\n<!-- /figure-11 -->\n{other}")
    Page(tmp_path).table("figure-11", ["Views", "Right"], [[1, "40%"]])
    table = "|Views|Right|\n|---|---|\n|1|40%|"
    assert (
        path.read_text() == f"Before\n<!-- figure-11 -->\n\n{table}\n\n<!-- /figure-11 -->\n{other}"
    )
