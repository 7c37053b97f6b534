"""`glconv compare`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from glconv.cli import files, options, terminal
from glconv.cli.job import Job
from glconv.display import report_page, tables
from glconv.engine.compare import Difference, Report
from glconv.target.profile import Profile

if TYPE_CHECKING:
    from glconv.web.tab import Engine


def _report(job: Job, profile: Profile, browser: Engine | None, tolerance: float | None) -> Report:
    if browser:
        from glconv.web import compare_in_browser  # noqa: PLC0415 - slow to import

        return compare_in_browser(
            job.model(profile), job.feeds, tolerance=tolerance, browser=browser
        )
    with job.device(profile) as device:
        return job.model(device).compare(job.feeds, tolerance=tolerance)


def _difference(item: Difference) -> dict[str, Any]:
    fields = {name: value for name, value in vars(item).items() if name != "error_map"}
    return {**fields, "place": item.place and item.place._asdict(), "ok": item.ok}


def _as_json(report: Report) -> dict[str, Any]:
    first = report.first_divergence
    return {
        "profile": report.profile,
        "renderer": report.renderer,
        "ok": report.ok,
        "max_error": report.max_error,
        "first_divergence": first and first.name,
        "problem": report.problem,
        "layers": [_difference(item) for item in report.layers],
        "outputs": [_difference(item) for item in report.outputs],
    }


@terminal.command
@options.model()
@options.inputs
@options.profile(several=True)
@click.option(
    "--browser",
    type=click.Choice(["chromium", "firefox", "webkit"]),
    is_flag=False,
    flag_value="chromium",
    help="Run the exported bundle in a real browser: Chromium, unless another is named.",
)
@click.option("--html", type=options.FILE, metavar="FILE.html", help="Write a page of error maps.")
@click.option(
    "--tolerance",
    type=options.number,
    metavar="NUMBER",
    help="The error allowed, as a fraction of a layer's largest value. By default, the profile's.",
)
@options.device
@options.compiling
def compare(
    browser: Engine | None, html: Path | None, tolerance: float | None, as_json: bool, **shared: Any
) -> None:
    """Compare each layer with the reference, and name the first that diverges.

    An input without a file gets seeded noise. The exit status is 1 if a layer diverges.
    """
    job, reports = Job(**shared), []
    with terminal.progress() as say:
        say(f"Loading {job.path}")
        if html:
            files.check_output(html, [".html"], job.sources)
        noise = [name for name in job.feeds if name not in job.given]
        for profile in job.profiles:
            say(f"Comparing on {profile.name}" + (f" in {browser}" if browser else ""))
            reports.append(_report(job, profile, browser, tolerance))
    if html:
        with files.writing(html) as file:
            fed = ", ".join([*job.inputs, *(f"seeded noise for {name}" for name in noise)])
            file.write(report_page(reports, Path(job.path).name, fed).encode(errors="replace"))
    is_ok = all(report.ok for report in reports)
    if as_json:
        terminal.print_json({"ok": is_ok, "noise": noise, "reports": [*map(_as_json, reports)]})
    else:
        for report in reports:
            if len(reports) == 1 or not report.ok:
                terminal.print_table(tables.differences(report.layers or report.outputs, "layer"))
            terminal.print_text(str(report), "green" if report.ok else "red")
        if noise:
            terminal.print_text(f"The inputs {noise} were noise. Real ones may give other errors.")
        if html:
            terminal.print_text(f"Wrote {html}")
    if not is_ok:
        raise SystemExit(1)
