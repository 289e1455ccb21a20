//! Tests benchmark runs, their results file and their reports.

use pretty_assertions::assert_eq;

use crate::bench::report::Report;
use crate::bench::{Record, Verdict};

fn build_record(task: &str, solver: &str, solved: Option<(f64, u64)>) -> Record {
    Record {
        suite: "suite".into(),
        task: task.into(),
        solver: solver.into(),
        limit_seconds: 300.0,
        verdict: if solved.is_some() { Verdict::Solved } else { Verdict::Timeout },
        seconds: solved.map_or(300.0, |(seconds, _)| seconds),
        size: solved.map(|(_, size)| size),
        programs: (solver == "a").then_some(1000),
        ..Record::default()
    }
}

#[test]
fn scores_follow_their_definitions() {
    let runs = [
        build_record("1", "a", Some((3.0, 9))),
        build_record("1", "b", Some((0.03, 10))),
        build_record("2", "a", Some((3.0, 50))),
        build_record("2", "b", None),
    ];
    let report = Report::new(&runs, vec!["a", "b"]);
    let format_scores = |solver| {
        let scores = report.compute_scores(solver);
        format!(
            "{} {:.3} {} {:.3} {:.3?}",
            scores.solved,
            scores.par2,
            scores.competition_score,
            scores.time_auc,
            scores.programs_auc
        )
    };
    assert_eq!(
        [format_scores(0), format_scores(1)],
        ["2 3.000 15 0.500 Some(0.500)", "1 300.015 8 0.500 None"]
    );
    assert_eq!(
        report.render_markdown().lines().last(),
        Some("| suite | 2 | 2 | 1 | 0.01x | 0.90x |")
    );
}

const MARKUP: &str = "=</table></svg><img src=x onerror=\"document.title='ran'\">|&amp;";

#[test]
fn names_are_escaped_in_csv_markdown_and_svg() {
    let runs = [Record { suite: MARKUP.into(), ..build_record(MARKUP, MARKUP, Some((1.0, 1))) }];
    let report = Report::new(&runs, vec![MARKUP]);
    let csv = report.render_csv().unwrap();
    let row: Record = csv::Reader::from_reader(&csv[..]).deserialize().next().unwrap().unwrap();
    assert_eq!(row.task, format!("'{MARKUP}"));
    assert!(
        report.render_markdown().contains(r"\<img")
            && report.render_markdown().contains(r"\|\&amp;")
    );
    assert!(!report.render_cactus_plot().unwrap().contains("<img"));
}

#[test]
#[ignore = "needs chromium on PATH; ci/report.sh runs it"]
fn html_report_sorts_and_escapes_names_in_browser() {
    let record_with_output =
        Record { output: MARKUP.into(), ..build_record(MARKUP, MARKUP, Some((2.0, 1))) };
    let runs = [
        build_record("a", MARKUP, Some((10.0, 1))),
        build_record("b", MARKUP, None),
        build_record("c", MARKUP, Some((0.5, 1))),
        record_with_output,
        build_record("a", "b", None),
    ];
    let probe = "<script>
        const order = () => (document.querySelectorAll('#tasks th button')[1].click(),
            [...document.querySelectorAll('#tasks tbody tr')].map((row) => row.cells[0].textContent[0]).join(''));
        const count = (selector) => document.querySelectorAll(selector).length;
        const output = document.querySelector('#tasks pre').textContent;
        document.title = [order(), order(), count('img'), count('svg'), output.length].join(' ');
        </script>";
    let directory = tempfile::tempdir().unwrap();
    let html = Report::new(&runs, vec![MARKUP, "b"]).render_html().unwrap();
    std::fs::write(directory.path().join("page.html"), html + probe).unwrap();
    let mut chromium = std::process::Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    chromium.args(["--disable-component-update", "--disable-sync", "--disable-quic", "--dump-dom"]);
    // SAFETY: the call has no preconditions. As root, Chromium does not start with its sandbox.
    chromium.args((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
    chromium
        .arg(format!("--user-data-dir={}", directory.path().join("profile").display()))
        .arg(directory.path().join("page.html"));
    let page = String::from_utf8(chromium.output().unwrap().stdout).unwrap();
    assert!(page.contains(&format!("<title>c=ab a=cb 0 2 {}</title>", MARKUP.len())), "{page}");
}
