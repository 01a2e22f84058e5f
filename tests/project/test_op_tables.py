import runpy


def test_the_manual_s_tables_of_ops_are_those_of_the_code():
    for path, generated in runpy.run_path("docs/make_op_tables.py")["pages"]().items():
        assert "\n| family | ops |\n" in generated
        assert path.read_text(encoding="utf-8") == generated, "run python docs/make_op_tables.py"
