import openpyxl
import pytest

import surrobench as sb


@pytest.fixture
def load(tmp_path):
    """Build a table from a file's text or bytes. The result column is y unless the settings name one."""

    def load(content, **settings):
        path = tmp_path / "lab.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if not {"maximize", "minimize"} & settings.keys():
            settings["maximize"] = "y"
        return sb.objective("table", path=path, **settings)

    return load


@pytest.fixture
def refusal(load):
    def refusal(content, **settings):
        with pytest.raises(sb.InputError) as caught:
            load(content, **settings)
        assert "could not be created" not in str(caught.value)  # how the registry words a crash
        return str(caught.value)

    return refusal


@pytest.fixture
def rows():
    """A table's designs in order, each as its inputs followed by its results."""
    return lambda table: [(*p.values(), *table.evaluate(p).tolist()) for p in table.space.points]


@pytest.fixture
def workbook(tmp_path):
    """The bytes of an .xlsx file with these sheets. `formats` maps a cell's address to its number format."""

    def workbook(formats=None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, content in sheets.items():
            sheet = book.create_sheet(title)
            for row in content:
                sheet.append(row)
            for address, number_format in (formats or {}).items():
                sheet[address].number_format = number_format
        book.save(tmp_path / "made.xlsx")
        return (tmp_path / "made.xlsx").read_bytes()

    return workbook
