"""The files that are derived from a folder's runs: tables for people, figures and the report."""

from importlib import import_module

from vecsim.trace.folder import Folder
from vecsim.trace.results import Results

_FOR_TABLES = ["vecsim_analysis.statistics"]
_FOR_FIGURES = ["vecsim_analysis.figures", "matplotlib.backends.backend_pdf", "vecsim_analysis.report.page"]


def import_libraries(figures: bool) -> None:
    """They take a second, which is better spent while the runs go on than after them."""
    for module in _FOR_TABLES + _FOR_FIGURES if figures else _FOR_TABLES:
        import_module(module)


def write_report(folder: Folder, figures: bool) -> None:
    """It covers every run in the folder, also those that an earlier command made."""
    from vecsim_analysis.tables import readable_differences, readable_summary, write_table

    results = Results(folder.manifest, folder.traces, folder.path)
    (drafts := folder.work / "report").mkdir()
    summary, differences = results.summary(), results.differences()
    write_table(summary, readable_summary(summary, results.swept), drafts / "summary")
    if len(differences):
        write_table(differences, readable_differences(differences, results.swept), drafts / "differences")
    folder.publish(drafts)
    if figures:
        from vecsim_analysis.paper import save_figure

        (drafts / "figures").mkdir()
        for name, figure in results.figures().items():
            save_figure(figure, drafts / "figures" / name)
        results.report(drafts / "report.html")
        folder.publish(drafts)
