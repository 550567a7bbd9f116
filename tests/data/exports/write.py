"""Writes the files of NumPy, pandas and NetworkX. Run it in this directory."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

bonds = [(0, 2, 0.5), (1, 2, 1.0), (2, 3, 2.0), (0, 3, 1.5), (0, 1, 0.25)]
grid = np.array([[1.5, -2, 0], [3, 4e-7, 5]])

for directory, width in ("weighted", 3), ("unweighted", 2):
    rows = [bond[:width] for bond in bonds]
    np.savetxt(f"{directory}/numpy-savetxt.txt", rows)
    np.save(f"{directory}/numpy-save.npy", rows)
    pd.DataFrame(rows).to_csv(f"{directory}/pandas-to_csv.csv")
    pd.DataFrame(np.array(rows)).to_csv(f"{directory}/pandas-no-index.csv", index=False)
    graph = nx.Graph()
    graph.add_edges_from((i, j, {"weight": t} if width == 3 else {}) for i, j, t in bonds)
    nx.write_edgelist(graph, f"{directory}/networkx-edgelist.txt")
    nx.write_weighted_edgelist(graph, f"{directory}/networkx-weighted_edgelist.txt")
    named = f"{directory}/pandas-named.csv"
    nx.to_pandas_edgelist(graph).to_csv(named)
    pd.read_csv(named).to_csv(f"{directory}/pandas-saved-twice.csv")
    printed = Path(directory if width == 3 else "ambiguous", "pandas-to_string.txt")
    printed.write_text(nx.to_pandas_edgelist(graph).to_string())

graph = nx.Graph()
graph.add_weighted_edges_from(((i, j, np.float64(t)) for i, j, t in bonds), color="#ff0000")
nx.write_edgelist(graph, "weighted/networkx-numpy-weights.txt")
pd.DataFrame(bonds[:-1]).to_csv("ambiguous/pandas-no-index.csv", index=False)

np.savetxt("potential/numpy-savetxt-column.txt", grid.ravel())
np.savetxt("potential/numpy-savetxt-grid.txt", grid)
np.save("potential/numpy-save.npy", grid)
pd.DataFrame(grid).to_csv("potential/pandas-grid.csv")
pd.DataFrame(grid).to_csv("potential/pandas-grid-no-index.csv", index=False)
pd.Series(grid.ravel()).to_csv("potential/pandas-series.csv")
pd.Series(grid.ravel()).sort_values().to_csv("potential/pandas-series-sorted.csv")
pd.DataFrame({"site": range(6), "value": grid.ravel()}).to_csv("potential/pandas-named.csv")
pd.Series(grid.ravel()).to_csv("ambiguous/pandas-series-no-index.csv", index=False)
