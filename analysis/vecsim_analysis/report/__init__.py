"""A study's report: one page that works offline. `page.render` makes it from a `data.ReportData`."""
