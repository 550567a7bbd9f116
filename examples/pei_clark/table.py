"""The Markdown table of energies, gains over J-MB and condensate fractions."""

from cases import CONDENSATE, Case

from bhnqs import Result

_NAMES = {CONDENSATE: "BEC", "jastrow": "Jastrow", "jmb": "J-MB", None: ""}
_COLUMNS = (
    *("U/t", "Ansatz", "α", "Reference", "Parameters", "Energy per site"),
    *("Below J-MB, %", "Condensate fraction, %", "Flag"),
)
_ABOVE_FLAG = "**above its reference**"


def format_table(cases: list[Case], results: dict[Case, Result]) -> str:
    rows = [_format_row(case, results) for case in cases if case.ansatz != CONDENSATE]
    lines = ["| " + " | ".join(row) + " |" for row in (_COLUMNS, ["---"] * len(_COLUMNS), *rows)]
    above, failed = (sum(row[-1] == flag for row in rows) for flag in (_ABOVE_FLAG, "**failed**"))
    summary = (
        f"Of {len(rows)} runs, {failed} failed and {above} ended above their own reference state "
        "by more than two joint errors."
    )
    return "\n".join([*lines, "", summary, ""])


def _format_row(case: Case, results: dict[Case, Result]) -> list[str]:
    name = _NAMES.get(case.ansatz, case.ansatz)
    cells = [str(case.U), name, str(case.alpha or ""), _NAMES[case.reference]]
    if case not in results:
        return [*cells, "", "", "", "", "**failed**"]
    result, jmb = results[case], results.get(Case(case.U, "jmb"))
    energy, reference = result.energy_per_site, result.reference_energy_per_site
    if case.reference != "jmb" and (condensate := results.get(Case(case.U, CONDENSATE))):
        reference = condensate.energy_per_site
    gain = ""
    if jmb and jmb is not result:
        baseline = jmb.energy_per_site
        gain = str((baseline - energy) / (abs(baseline.mean) / 100))
    flag = ""
    if reference and not (decrease := reference - energy).mean >= 0:
        flag = "above, within errors" if -decrease.mean <= 2 * decrease.error else _ABOVE_FLAG
    fraction = result.observables["condensate_fraction"] / 0.01
    return [*cells, str(result.parameters), str(energy), gain, str(fraction), flag]
