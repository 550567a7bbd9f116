"""Figures. Each `plot_*` function yields `NamedFigures`; `dispatch.plot` selects and saves them."""
