import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bhnqs.errors import InputError
from bhnqs.lattice import Lattice
from bhnqs.model import BoseHubbard


@pytest.fixture
def write_table(tmp_path):
    def write_text(text):
        (tmp_path / "table.txt").write_bytes(text.encode())
        return tmp_path / "table.txt"

    return write_text


def read_potential(path):
    lattice = Lattice.square(2, 3, boundary="open")
    return BoseHubbard(lattice, 1, potential=path, n_max=2).site_energies


@pytest.mark.parametrize(
    "text",
    [
        "0 1\n1 2 0.5\n",
        "\ufeff0\t1\t1\r\n\r\n1\t2\t.5",
        "# a path\n0, 1  # strong\n1, 2, 5e-1\n",
        "A path of 3 sites;;\n;;\ni;j;J\n0;1;1,\n1;2;0.5;\n",
        '"weight","source","target"\n"1","0","1"\n"0.5","1.0","2"\n',
        ",i,j,t,note\n0,0,1,1,left bond\n1,1,2,0.5,right\n",
        "1 2\n2 3 1/2\n",
        "0,1 \n1 2, 5.0D-1\n",
        "0,1,\n1,2,0.5\n",
        "0\t\t1\n\t1\t\t2\t0.5\n",
        "i\t\tj\t\tt\n0\t\t1\t1\n1\t\t2\t\t0.5\n",
        "i j factor\n0 1\n1 2 0.5\n",
        "i j\n0 1\n1 2 0.5\n",
        "Hopping between sites\n0 1 1\n1 2 0.5\n",
        "Edge list\n0 1\n1 2 0.5\n",
        "Title,,,\n,,0,1,1\n,,1,2,0.5\n",
        "#,From,To,Hopping (meV)\n1,0,1,1\n2,1,2,0.5\n",
        "index,u,v,strength,note\n7,0,1,1,a\n8,1,2,0.5,b\n",
        "weight,from,to\nmeV,-,-\n1,0,1\n0.5,1,2\n",
        "L = 3, run A\n0,\t1\n\t1,\t2,\t0.5\n",
        "J,i,j,t\n9,0,1,1\n9,1,2,0.5\n",
        '"1" 0 1 1\n"5" 1 2 0.5\n',
        "V1 V2 V3\n1 0 1 1\n2 1 2 0.5\n",
        "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n1 2 1\n2 3 0.5\n",
        "2\n0 1\n1 2 0.5\n",
        "0,1,2\n0,1,1\n1,2,0.5\n",
    ],
)
def test_edge_formats_give_the_same_graph(write_table, text):
    lattice = Lattice.from_file(write_table(text))
    assert lattice.bonds.tolist() == [[0, 1], [1, 2]]
    assert lattice.hopping.tolist() == [1, 0.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 1\n1 2 0,5\n", "line 2: '0,5' could be one number"),
        ("0;1;0,5\n", "line 1: '0,5'"),
        ("i,j,t\n0,1,0,5\n", "line 2: there are 4 numbers"),
        ("0,1,0,5\n", "line 1: a bond is"),
        ("O 1\n1 2\n2 0\n", "line 1: .* not 'O'"),
        ("0-1\n1 2\n2 0\n", "line 1: .* not '0-1'"),
        ("0,1\n1,2,#DIV/0!\n", "line 2: .* not '#DIV/0!'"),
        ("0,1\n1,,2\n", "line 2: .* empty cell"),
        ("0 1\n\n1 0\n", "line 3: .* repeated from .* line 1"),
        ("1 2\n2 4\n4 1\n", "Site 3 is unconnected.* from 1 without gaps"),
        ("source,target,weight\n0,1,1\n1,2,\n", "line 3: .* empty cell"),
        ("i\tj\tweight\tnote\n0\t1\t\t7\n", "line 2: .* empty cell"),
        (",0,1,2\n0,0,1,\n1,1,2,0.5\n", "line 2: .* empty cell"),
        ("i,j,colour,weight\n0,1,#ff0000,0.5\n", "line 2: .* empty cell"),
        ("i,j\n0-1\n1,2\n2,0\n", "line 2: .* not '0-1'"),
        ("Chain, open\n3 2\n0 1\n1 2\n", "line 2: .* counts"),
        ("i,j,x,y\n0,1,2,3\n", "line 1: .* no `weight` column"),
        ("J,i,j\n2,0,1\n", "line 1: .* no `weight` column"),
        ("i,j,t,weight\n0,1,2,3\n", "line 1: each of the columns 't', 'weight'"),
        ("weight,p,q\n1,0,2\n", "line 1: .* but not the sites"),
        ("0 1 {'length': 2}\n", "line 1: .*'length'"),
        ("0 1 {'weight': nan}\n", "line 1: cannot parse"),
        ("(0, 0) (0, 1) {}\n", "line 1: .*convert_node_labels_to_integers"),
        ("4 3\n1 2\n2 3\n1 4\n", "line 1: .* counts of the 4 sites and 3 bonds"),
        ("0\x001\x00", "not UTF-8 text"),
        ("i j\n", "no line that contains only numbers"),
    ],
)
def test_the_error_for_invalid_edges_names_the_line(write_table, text, message):
    with pytest.raises(InputError, match=message):
        Lattice.from_file(write_table(text))


@pytest.mark.parametrize(
    "text",
    [
        "1.5\n-2\n0\n3\n4\n5\n",
        "epsilon\r\n1.5\r\n−2\r\n0\r\n3\r\n4\r\n5",
        "1.5,-2,0,3,4,5",
        "Potential in units of t\n1.5 -2 0\n3 4 5\n",
        "5 5\n0 1.5\n1 -2\n2 0\n3 3\n4 4\n",
        "6 5\n1 1.5\n2 -2\n3 0\n4 3\n5 4\n",
        "Site energies\n1.5 -2 0\n3 4 5\n",
        "Site energies\n1.5\n-2\n0\n3\n4\n5\n",
        "index,value,SITE\n0,5,5\n1,1.5,0\n2,-2,1\n3,0,2\n4,3,3\n5,4,4\n",
        "a,b,c\n1.5,-2,0\n3,4,5\n",
        "site,h\n5,5\n0,1.5\n1,-2\n2,0\n3,3\n4,4\n",
        "0,1\n5,5\n0,1.5\n1,-2\n2,0\n3,3\n4,4\n",
        "value;site\n1.5;0\n-2;1\n0;2\n3;3\n4;4\n5;5\n",
    ],
)
def test_potential_formats_give_the_same_values(write_table, text):
    assert read_potential(write_table(text)).tolist() == [1.5, -2, 0, 3, 4, 5]


def test_a_header_distinguishes_pairs_from_decimal_commas(write_table):
    text = "0,5\n1,5\n2,5\n3,5\n4,5\n5,5\n"
    assert read_potential(write_table("site,value\n" + text)).tolist() == [5] * 6
    with pytest.raises(InputError, match="line 1: '0,5' could be one number"):
        read_potential(write_table(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\n2,5\n3\n4\n5\n6\n", "line 2: '2,5'"),
        ("1 2\n3 4\n5 6\n", "a grid of 2 lines of 3"),
        ("1\n2\n3\n", "has 6 sites"),
        ("1 2 3\n4 5\n", "line 2: expected 3"),
        ("1\nnan\n3\n4\n5\n6\n", "line 2: expected a finite"),
        ("0 0\n2 0\n3 0\n4 0\n5 0\n6 0\n", "line 6: 6 is not a site"),
        ("0 0\n0 1\n2 0\n3 0\n4 0\n5 0\n", "line 2: site 0 is repeated"),
        ("site,value\n0,\n1,\n2,\n3,\n4,\n5,\n", "line 2: .* empty cell"),
        ("site,value\n0\n1\n2\n3\n4\n5\n", "line 2: expected 2"),
        ("site\n0\n1\n2\n3\n4\n5\n", "line 1: .* no `value` column"),
        ("site,x,y\n0,0,0\n1,0,1\n", "line 1: .* no `value` column"),
        ("x,y,value\n0,0,1\n0,1,1\n", "line 1: .* but not the sites"),
    ],
)
def test_the_error_for_an_invalid_potential_names_the_line(write_table, text, message):
    with pytest.raises(InputError, match=message):
        read_potential(write_table(text))


def test_a_missing_file_raises_input_error(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read `edges='.*absent\.txt'`"):
        Lattice.from_file(tmp_path / "absent.txt")


@pytest.mark.parametrize(
    ("text", "hopping"),
    [
        ("0,1\n1,2\n", [1, 1]),
        ("0 1 2\n1 2 1\n", [2, 1]),
        ("0,1,2\n1,2\n", [2, 1]),
        ("source,target,weight\n0,1,2\n1,2,1\n", [2, 1]),
    ],
)
def test_a_first_bond_that_resembles_the_header_of_pandas_is_kept(write_table, text, hopping):
    lattice = Lattice.from_file(write_table(text))
    assert (lattice.bonds.tolist(), lattice.hopping.tolist()) == ([[0, 1], [1, 2]], hopping)


def test_size_limits_are_checked_before_parsing(write_table):
    with pytest.raises(InputError, match="2000001 lines; the limit is 500000"):
        Lattice.from_file(write_table("0 x\n" + "0 1\n" * 2_000_000))
    with pytest.raises(InputError, match="limit of 5 MB"):
        read_potential(write_table("x " + "0 " * 2_500_000))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((3, 2)), r"shape \(3, 2\)"),
        (np.zeros(6, complex), "dtype complex128"),
        (np.zeros(6, object), "not a numeric NumPy array"),
        (np.full(6, np.nan), "`potential` at site 0 must be finite"),
    ],
)
def test_invalid_arrays_are_rejected(tmp_path, array, message):
    np.save(tmp_path / "values.npy", array)
    with pytest.raises(InputError, match=message):
        read_potential(tmp_path / "values.npy")


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(
    factors=st.lists(st.floats(1e-6, 1e6), min_size=2, max_size=8),
    random=st.randoms(use_true_random=False),
    delimiter=st.sampled_from([" ", "  ", "\t", ",", ", ", ";"]),
    title=st.sampled_from(["", "A tree\n\n", "# i j\n", "Hopping from site to site\n"]),
    header=st.sampled_from([None, "i j t", "SOURCE TARGET WEIGHT", '"from" "to" "weight"']),
    first_site=st.integers(0, 1),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
)
def test_a_random_tree_graph_round_trips_in_any_format(
    tmp_path_factory, factors, random, delimiter, title, header, first_site, newline
):
    bonds = [[random.randrange(site), site] for site in range(1, len(factors) + 1)]
    random.shuffle(bonds)
    rows = np.column_stack([(np.array(bonds) + first_site).astype(str), list(map(repr, factors))])
    if header:
        rows = np.vstack([header.split(), rows])[:, random.sample(range(3), 3)]
    path = tmp_path_factory.getbasetemp() / "tree.txt"
    path.write_bytes((title + newline.join(map(delimiter.join, rows))).encode())
    lattice = Lattice.from_file(path)
    assert (np.sort(lattice.bonds).tolist(), lattice.hopping.tolist()) == (bonds, factors)
