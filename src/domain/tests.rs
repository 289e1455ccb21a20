//! The theories, notations, readers and searches of DeepCoder, ARGA and ARC.

use std::time::Duration;

use pretty_assertions::assert_eq;
use serde_json::json;

use crate::domain::{Domain, DomainTask, rendering};
use crate::problem::{Specification, Term};
use crate::search::Outcome;
use crate::solve::{Control, Options, solve};
use crate::syntax::{Posed, Response, Source};
use crate::theory::grid::Grid;

fn build_source(text: &str) -> Source {
    Source { name: "task".into(), text: text.into() }
}

fn load_sample(domain: Domain, path: &str) -> DomainTask {
    DomainTask::read(
        domain,
        &Source::read_file(format!("sygus-benchmarks/{path}").as_ref()).unwrap(),
        None,
    )
    .unwrap()
}

/// Rows of digits separated by spaces, with `.` for 0.
fn parse_rows(text: &str) -> Vec<Vec<i8>> {
    text.split(' ')
        .map(|row| row.chars().map(|cell| cell.to_digit(10).unwrap_or(0) as i8).collect())
        .collect()
}

fn build_grid_task(domain: Domain, pairs: &[(&str, &str)]) -> DomainTask {
    let pairs: Vec<_> = pairs
        .iter()
        .map(|(input, output)| json!({"input": parse_rows(input), "output": parse_rows(output)}))
        .collect();
    DomainTask::read(domain, &build_source(&json!({ "train": pairs }).to_string()), None).unwrap()
}

fn parse_program(task: &DomainTask, text: &str) -> Term {
    let Ok(Response::Answer(mut bodies)) = task.read_response(text) else {
        panic!("no program in {text}")
    };
    bodies.remove(0)
}

/// Returns the output of the program `text` on the first example of `task`, or `fails`.
fn evaluate_program(task: &DomainTask, text: &str) -> String {
    let Specification::Examples(examples) = task.problem().classify_specification() else {
        panic!("not examples")
    };
    parse_program(task, text)
        .evaluate(&examples[0][0].inputs)
        .map_or("fails".into(), |value| value.to_string())
}

fn solve_and_round_trip(posed: &dyn Posed) -> Term {
    let options =
        Options { timeout: Some(Duration::from_secs(120)), threads: Some(1), ..Options::default() };
    let Outcome::Solved(mut bodies) = solve(posed.problem(), &options, &Control::default()) else {
        panic!("unsolved")
    };
    assert_eq!(
        posed.read_response(&posed.write_answer(&bodies)),
        Ok(Response::Answer(bodies.clone()))
    );
    bodies.remove(0)
}

#[test]
fn list_operators_handle_edge_cases() {
    let text = r#"{"examples": [{"inputs": [[5, -7, 0, 2], -1], "output": []}]}"#;
    let task = DomainTask::read(Domain::Deepcoder, &build_source(text), None).unwrap();
    for (program, expected) in [
        ("filterSt(_arg_1, 0)", "[5, 2]"),
        ("filterGt(_arg_1, 0)", "[-7]"),
        ("filterNmod(_arg_1, 0)", "[5, -7, 0, 2]"),
        ("mapDiv(_arg_1, 2)", "[2, -3, 0, 1]"),
        ("mapDiv(_arg_1, 0)", "fails"),
        ("mapDiv(drop(_arg_1, 9), 0)", "[]"),
        ("mapPow(_arg_1, 0)", "[1, 1, 1, 1]"),
        ("mapPow(_arg_1, -1)", "fails"),
        ("scanl1Minus(_arg_1)", "[5, 12, 12, 10]"),
        ("zipwithMinus(_arg_1, drop(_arg_1, 2))", "[5, -9]"),
        ("getindex(_arg_1, 1)", "5"),
        ("getindex(_arg_1, 0)", "fails"),
        ("take(_arg_1, _arg_2)", "fails"),
        ("maximum(take(_arg_1, 0))", "fails"),
        (
            "def f(xs, n):\n    ys = sort(xs)  # ascending\n    return reverse(\n ys)",
            "[5, 2, 0, -7]",
        ),
    ] {
        assert_eq!(evaluate_program(&task, program), expected, "{program}");
    }
}

#[test]
fn arc_primitives_and_combinators_evaluate_correctly() {
    let task = build_grid_task(Domain::Arc, &[("11. ..2", "1")]);
    for (program, expected) in [
        ("O = rot90(I)", "[[0, 1], [0, 1], [2, 0]]"),
        ("O = cmirror(I)", "[[2, 0], [0, 1], [0, 1]]"),
        ("O = objects(I, T, F, T)", "{{(1, (0, 0)), (1, (0, 1))}, {(2, (1, 2))}}"),
        ("O = size(objects(I, False, True, True))", "1"),
        ("x1 = objects(I, T, F, T)\nx2 = argmax(x1, size)\nO = subgrid(x2, I)", "[[1, 1]]"),
        ("x1 = fork(hconcat, identity, vmirror)\nO = x1(tophalf(I))", "[[1, 1, 0, 0, 1, 1]]"),
        ("O = fill(I, FIVE, shoot(ORIGIN, (1, 1)))", "[[5, 1, 0], [0, 5, 2]]"),
        ("O = apply(rbind(divide, TWO), interval(-3, 2, 2))", "((- 2), (- 1), 0)"),
        ("O = equality(first(I), first(vsplit(I, 2)))", "false"),
        ("O = repeat(first(I), TWO)", "[[1, 1, 0], [1, 1, 0]]"),
        ("O = paint(I, ofcolor(I, ONE))", "fails"),
        ("O = upscale(I, 1000000)", "fails"),
        ("O = interval(0, 1000000, 1)", "fails"),
        ("O = power(power(power(identity, 9999), 9999), 9999)(I)", "fails"),
    ] {
        assert_eq!(evaluate_program(&task, program), expected, "{program}");
    }
}

#[test]
fn object_rules_evaluate_correctly() {
    let neighbor_filter = "(and (neighbor_of this other) (color_equals (color_of other) R))";
    for (abstraction, input, filter, transforms, output) in [
        ("nbccg", "1..2", neighbor_filter, "(move_node_max (direction_of other))", "..12"),
        ("nbccg", "1..2", neighbor_filter, "(extend_node right false) (update_color G)", "3332"),
        (
            "nbccg",
            "1.. .1. ...",
            "(size_equals (size_of this) 2)",
            "(update_color Y)",
            "1.. .1. ...",
        ),
        (
            "nbccgm",
            "1.. .1. ...",
            "(size_equals (size_of this) 2)",
            "(fill_rectangle Y false)",
            "14. 41. ...",
        ),
        (
            "ccgbr",
            "111. 1.1. 111.",
            "(color_equals O (color_of this))",
            "(update_color C)",
            "111. 181. 111.",
        ),
        (
            "nbccg",
            "111.2 1.1.2 111..",
            "(shape_equals (shape_of this) square)",
            "(update_color O)",
            "....2 ....2 .....",
        ),
        ("na", "12 34", "", "(flip diagonal_left)", "13 24"),
        (
            "sp",
            "1111 ....",
            "(column_equals (column_of this) center)",
            "(update_color R)",
            "1221 ....",
        ),
        ("lrg", "111 11.", "(size_equals (size_of this) min)", "(move_node right)", "11. 11."),
    ] {
        let text = format!(
            ";; abstraction: {abstraction}\n(do (rule (vars (this)) (filter {filter}) (apply {transforms})))"
        );
        assert_eq!(
            evaluate_program(&build_grid_task(Domain::Arga, &[(input, output)]), &text),
            format!("{:?}", parse_rows(output)),
            "{text}"
        );
    }
}

#[test]
fn missing_abstraction_is_inferred() {
    let task = build_grid_task(Domain::Arga, &[("12 34", "34 12")]);
    let body = parse_program(&task, "(do (rule (vars (this)) (filter) (apply (flip vertical))))");
    assert_eq!(
        task.write_answer(&[body]),
        ";; abstraction: na\n(do (rule (vars (this)) (filter) (apply (flip vertical))))\n"
    );
}

#[test]
fn samples_are_solved_and_their_tests_predicted() {
    for (domain, path) in [
        (Domain::Deepcoder, "deepcoder/odd-squares.json"),
        (Domain::Deepcoder, "deepcoder/best-margin.json"),
        (Domain::Arga, "arc/halo.json"),
        (Domain::Arc, "arc/halo.json"),
        (Domain::Arc, "arc/unfold.json"),
    ] {
        let task = load_sample(domain, path);
        let body = solve_and_round_trip(&task);
        assert!(
            task.get_held_out_examples().iter().all(|example| example.is_satisfied_by(&body)),
            "{path}"
        );
    }
}

#[test]
fn proposed_rules_are_extended() {
    let task = load_sample(Domain::Arga, "arc/halo.json");
    let text = "(do (rule (vars (this)) (filter (color_equals (color_of this) R)) (apply (add_border Y))) (rule (if 2)))";
    let mut options = Options { threads: Some(1), ..Options::default() };
    options.guidance.proposals = Domain::Arga.concrete_syntax().parse_proposals(text).into();
    assert_eq!(options.guidance.proposals.len(), 1);
    let Outcome::Solved(bodies) = solve(task.problem(), &options, &Control::default()) else {
        panic!("unsolved")
    };
    assert!(task.get_held_out_examples()[0].is_satisfied_by(&bodies[0]));
}

#[test]
fn test_outputs_are_excluded_from_constraints() {
    let with_test = |output| json!({"train": [{"input": [[1]], "output": [[2]]}], "test": [{"input": [[3]], "output": output}]});
    for domain in [Domain::Arga, Domain::Arc] {
        let constraints = |output| {
            DomainTask::read(domain, &build_source(&with_test(output).to_string()), None)
                .unwrap()
                .problem()
                .constraints
                .clone()
        };
        assert_eq!(constraints(json!([[4]])), constraints(json!(null)));
    }
}

#[test]
fn user_grammar_is_enforced() {
    let text = r#"{"examples": [{"inputs": [[1, 2, 3]], "output": [2, 4, 6]}]}"#;
    let grammar = build_source("(L List ((Variable List) (zipwithPlus L L)))");
    let task = DomainTask::read(Domain::Deepcoder, &build_source(text), Some(&grammar)).unwrap();
    assert_eq!(task.write_answer(&[solve_and_round_trip(&task)]), "zipwithPlus(_arg_1, _arg_1)\n");
    let error = DomainTask::read(
        Domain::Deepcoder,
        &build_source(text),
        Some(&build_source("(L List\n ((shuffle L)))")),
    )
    .unwrap_err();
    assert_eq!(error.lines().next(), Some("task:2:4: unknown function `shuffle`"));
}

#[test]
fn invalid_task_files_report_error_positions() {
    for (domain, text, expected) in [
        (
            Domain::Arc,
            "{\"train\": [\n{\"input\": [[1, 2], [3]], \"output\": [[1]]}]}",
            "task:2:23: row 2 of the grid",
        ),
        (
            Domain::Arc,
            "\u{feff}{\"train\": [\r\n{\"input\": [[12]]",
            "task:2:15: 12 is not a colour",
        ),
        (Domain::Arga, "{\"train\": []}", "task:1:1: there is no training pair"),
        (
            Domain::Deepcoder,
            "{\"examples\": [\n{\"inputs\": [1] \"output\": 1}]}",
            "task:2:16: expected `,` or `}`",
        ),
    ] {
        let error = DomainTask::read(domain, &build_source(text), None).unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn predictions_are_rendered() {
    let grid = |text| Grid::from_rows(&parse_rows(text)).unwrap();
    let predictions = [(grid("12"), Some(grid("3 4"))), (grid("5"), None)];
    assert_eq!(
        rendering::render_text(&predictions, false),
        " 1 2  ->  3\n          4\n\n 5  ->  the program fails"
    );
    assert_eq!(
        rendering::render_json(&predictions),
        "[{\"input\":[[1,2]],\"output\":[[3],[4]]},{\"input\":[[5]],\"output\":null}]\n"
    );
    assert_eq!(rendering::render_svg(&predictions).matches("<rect").count(), 5);
    assert!(rendering::render_text(&predictions, true).starts_with("\x1b[48;2;0;116;217m 1"));
}

#[test]
fn solution_syntax_error_has_position() {
    let task = load_sample(Domain::Arc, "arc/unfold.json");
    let solution = "x1 = vmirror(I)\nO = hconcat(x1, mirror(I))";
    let error = task.read_response(solution).err().unwrap();
    assert_eq!(
        (error.get_position(solution), &*error.message),
        ((2, 17), "unknown function `mirror`")
    );
}

/// Solves the ARC task whose last pair is the test, given the text `proposals`, in `grammar` or
/// else the standard one. Returns whether the test output is predicted, or `None` if unsolved.
fn solve_arc_task(pairs: &[(&str, &str)], proposals: &str, grammar: Option<&str>) -> Option<bool> {
    let to_json = |(input, output): &(&str, &str)| json!({"input": parse_rows(input), "output": parse_rows(output)});
    let (test, training) = pairs.split_last().unwrap();
    let text =
        json!({"train": training.iter().map(to_json).collect::<Vec<_>>(), "test": [to_json(test)]});
    let task = DomainTask::read(
        Domain::Arc,
        &build_source(&text.to_string()),
        grammar.map(build_source).as_ref(),
    )
    .unwrap();
    let mut options =
        Options { threads: Some(1), max_programs: Some(15_000), ..Options::default() };
    options.guidance.proposals = Domain::Arc.concrete_syntax().parse_proposals(proposals).into();
    let Outcome::Solved(bodies) = solve(task.problem(), &options, &Control::default()) else {
        return None;
    };
    let printed = parse_program(&task, &task.write_answer(&bodies));
    Some(task.get_held_out_examples()[0].is_satisfied_by(&printed))
}

#[test]
fn arc_search_generalizes_to_the_test_pair() {
    let color_map =
        [("12 21", "34 43"), ("11 52", "33 64"), ("55 21", "66 43"), ("25 15", "46 36")];
    let panel_intersection = [
        ("1.511 1151.", "2. 2."),
        (".151. 115.1", ".. .2"),
        ("11511 .151.", "22 .."),
        ("1.5.1 11511", ".. 22"),
    ];
    let tiling = [
        ("12 34", "1221 3443 1221 3443"),
        ("5. .6", "5..5 .66. 5..5 .66."),
        ("78 9.", "7887 9..9 7887 9..9"),
    ];
    let symmetry_repair = [
        ("123321 456654 788887 78..87 45.654 123321", "123321 456654 788887 788887 456654 123321"),
        ("3.1123 6.4456 918819 918819 654456 321123", "321123 654456 918819 918819 654456 321123"),
        ("712217 3499.. 586685 586685 349943 712217", "712217 349943 586685 586685 349943 712217"),
    ];
    let recolor_largest = [
        ("55..5 55... ...5.", "22..1 22... ...1."),
        ("5.... ..555 5....", "1.... ..222 1...."),
        (".5..5 ....5 55..5", ".1..2 ....2 11..2"),
        ("555.. 5...5 ..5.5", "222.. 2...1 ..1.1"),
    ];
    for pairs in [&color_map[..], &panel_intersection, &tiling, &symmetry_repair, &recolor_largest]
    {
        assert_eq!(solve_arc_task(pairs, "", None), Some(true), "{pairs:?}");
    }
}

#[test]
fn arc_solutions_do_not_depend_on_set_order() {
    let pairs =
        [("11... ...22 .....", "11"), ("33... ..44. .....", "33"), (".55.. ...66 .....", "55")];
    for selection in ["(first Set)", "(argmax Set size)", "(first (totuple Set))"] {
        let grammar = format!("(Grid Any ((subgrid {selection} I))) (Set Any ((objects I T F T)))");
        assert_eq!(solve_arc_task(&pairs, "", Some(&grammar)), None, "{selection}");
    }
    let by_position = "(Grid Any ((subgrid (argmin (objects I T F T) uppermost) I)))";
    assert_eq!(solve_arc_task(&pairs, "", Some(by_position)), Some(true));

    // The proposal satisfies the pairs in ascending order only, and would select the wrong object.
    let pairs = [pairs[0], pairs[1], (".66.. ...55 .....", "66")];
    assert_eq!(
        solve_arc_task(&pairs, "O = subgrid(first(objects(I, T, F, T)), I)", None),
        Some(true)
    );
}

#[test]
fn arc_proposals_use_the_whole_language_and_are_repaired() {
    // Each cell moves to the column that is its colour.
    let pairs = [
        ("3.... ....1", "...3. .1..."),
        ("..4.. 2....", "....4 ..2.."),
        (".2... ...1.", "..2.. .1..."),
        ("....1 .3...", ".1... ...3."),
    ];
    let program = "x1 = objects(I, T, F, T)\nx2 = totuple(x1)\nx3 = fork(subtract, color, leftmost)\n\
        x4 = compose(tojvec, x3)\nx5 = apply(x4, x2)\nx6 = mpapply(shift, x2, x5)\nx7 = merge(x1)\n\
        x8 = lbind(cover, I)\nx9 = x8(x7)\nO = paint(x9, x6)";
    let with_lambda = "O = paint(canvas(0, shape(I)), mapply(lambda o: shift(o, tojvec(subtract(color(o), leftmost(o)))), objects(I, T, F, T)))";
    let edits = [
        ("", ""),
        ("fork", "join"),
        ("mpapply", "zip_map"),
        ("x8(", "erase("),
        ("tojvec", "toivec"),
        ("subtract", "minus"),
    ];
    for proposal in edits
        .map(|(old, new)| program.replace(old, new))
        .iter()
        .map(String::as_str)
        .chain([with_lambda])
    {
        assert_eq!(solve_arc_task(&pairs, proposal, None), Some(true), "{proposal}");
    }
}
