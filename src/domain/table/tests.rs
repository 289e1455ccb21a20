//! Reading, learning, filling and applying programs to tables.

use itertools::Itertools;
use pretty_assertions::assert_eq;

use crate::domain::Domain;
use crate::domain::table::{TableFormat, TableTask, apply_saved_program};
use crate::search::Outcome;
use crate::solve::{Control, Options, solve};
use crate::syntax::{Posed, Response, Source};

const HEADER: TableFormat =
    TableFormat { has_header: Some(true), delimiter: None, is_empty_output_known: false };

fn build_source(text: &str) -> Source {
    Source { name: "table".into(), text: text.into() }
}

/// Learns a program from `text`, and returns the filled table and the program.
fn fill_table(
    text: &str,
    format: TableFormat,
    options: &Options,
) -> Result<(String, String), String> {
    let task = TableTask::read(&build_source(text), &format, None)?;
    let Outcome::Solved(bodies) = solve(task.problem(), options, &Control::default()) else {
        panic!("unsolved: {text}")
    };
    let (mut output, program) = (Vec::new(), task.write_answer(&bodies));
    assert_eq!(task.read_response(&program), Ok(Response::Answer(bodies.clone())), "{program}");
    task.write_filled_table(&bodies[0], &[], &mut output)?;
    Ok((String::from_utf8(output).unwrap(), program))
}

fn apply_program(program: &str, table: &str) -> Result<String, String> {
    let mut output = Vec::new();
    apply_saved_program(
        &build_source(program),
        ("input", table.as_bytes()),
        &TableFormat::default(),
        &mut output,
    )?;
    Ok(String::from_utf8(output).unwrap())
}

/// The number of rows that are examples, and the rows. Cells are separated by `|`.
#[rustfmt::skip]
const TRANSFORMATIONS: &[(usize, &[&str])] = &[
    (1, &["Ada Lovelace|A. Lovelace", "Alan Turing|A. Turing", "Émile Borel|É. Borel"]),
    (1, &["grace HOPPER|Grace Hopper", "tim o'reilly|Tim O'Reilly", "anne-marie li|Anne-Marie Li"]),
    (1, &["Maria|Gomez|mgomez@corp.example", "Ken|Ito|kito@corp.example"]),
    (1, &["Noether, Emmy|Emmy Noether", "von Neumann, John|John von Neumann"]),
    (1, &["José Núñez|jose.nunez", "Zoë Brontë|zoe.bronte"]),
    (1, &["  two   words |two words", " a  b   c|a b c"]),
    (1, &["Portable Network Graphics|PNG", "Read Only Memory Chip|ROMC", "Solid State|SS"]),
    (1, &["big red door|big-red-door", "a very old house|a-very-old-house"]),
    (1, &["https://docs.example.org/a/b|docs.example.org", "http://shop.test/cart|shop.test"]),
    (1, &["report.final.pdf|pdf", "photo.jpeg|jpeg", "a.b.c.gz|gz"]),
    (1, &["Widget (blue) x2|blue", "Large gadget (dark red) x10|dark red"]),
    (1, &["id=7; user=ann; ok|ann", "user=bob; id=9; ok|bob", "id=1; ok; user=cy; x|cy"]),
    (1, &["2025550143|(202) 555-0143", "3125550199|(312) 555-0199"]),
    (1, &["(202) 555-0143|2025550143", "312.555.0199|3125550199"]),
    (1, &["4000123412341234|****1234", "5100987698765432|****5432"]),
    (1, &["12 Elm St, Dayton, OH 45402|Dayton", "7 Long Hill Rd, San Mateo, CA 94401|San Mateo"]),
    (1, &["12 Elm Street North|12 Elm St North", "Old Street 4|Old St 4"]),
    (1, &["A7|0000A7", "BC123|0BC123"]),
    (1, &["1234567.891|$1,234,567.89", "42|$42.00", "999.995|$1,000.00"]),
    (1, &["0.256|25.6%", "0.031|3.1%"]),
    (1, &["1.234,56|1234.56", "7,25|7.25"]),
    (1, &["3|4.50|13.50", "12|0.25|3.00"]),
    (1, &["47|40-49", "8|0-9", "93|90-99"]),
    (2, &["1270|1300", "840|800", "-151|-200"]),
    (2, &["1|1st", "22|22nd", "13|13th", "103|103rd"]),
    (2, &["2450000|2.5M", "13120000|13.1M", "780000|0.8M"]),
    (1, &["2024-03-09|March 9, 2024", "1999-12-31|December 31, 1999"]),
    (1, &["03/04/2021|2021-04-03", "25/12/2020|2020-12-25", "Jan 5th, 2019|2019-01-05"]),
    (1, &["2024-02-29|Thursday", "2000-01-01|Saturday"]),
    (1, &["14 Aug 1950|08/14/50", "2 Jan 2003|01/02/03"]),
    (1, &["2023-08-15|Q3 2023", "2021-01-04|Q1 2021"]),
    (1, &["15:42|3:42 PM", "00:05|12:05 AM"]),
    (2, &["10:52:13|10:45", "08:20:59|08:15", "23:44:00|23:30"]),
    (1, &["2024-02-20|2024-03-05|14", "2023-12-30|2024-01-02|3"]),
    (2, &["2024-02-10|2024-02-29", "2023-04-02|2023-04-30", "2021-12-25|2021-12-31"]),
    (2, &["135|2:15", "61|1:01", "600|10:00"]),
    (1, &["1234567|1 234 567", "98000|98 000"]),
    (2, &["pin 4821|pin ****", "code 77 x|code ** x", "a1b22|a*b**"]),
    (1, &["February|02", "November|11"]),
    (1, &["1700000000|2023-11-14", "1000000000|2001-09-09"]),
    (2, &["Lee, PhD|PhD", "Ann Kim|none", "Bo Chan, MD|MD", "Raj|none"]),
    (3, &["M|Male", "F|Female", "X|Other", "F|Female", "M|Male", "X|Other"]),
    (4, &["72|pass", "41|fail", "50|pass", "49|fail", "98|pass", "7|fail"]),
];

#[test]
fn common_transformations_are_learned_from_few_examples() {
    let format = TableFormat { has_header: Some(false), delimiter: Some(b'|'), ..HEADER };
    let failures = TRANSFORMATIONS.iter().filter_map(|&(example_count, rows)| {
        let unlabeled = rows[example_count..].iter().map(|row| &row[..=row.rfind('|').unwrap()]);
        let table = rows[..example_count].iter().copied().chain(unlabeled).join("\n");
        let (filled, program) = fill_table(&table, format, &Options::default()).unwrap();
        (filled != rows.join("\n")).then_some(program + &filled)
    });
    assert_eq!(failures.collect_vec().join("\n\n"), "");
}

#[test]
fn examples_beyond_the_first_rows_are_fitted() {
    let format_row = |number: u32| {
        format!(
            "item {number},{}\n",
            if number == 77 { "none".into() } else { format!("#{number}") }
        )
    };
    let table = format!("item,code\n{}", (1..200).map(format_row).join(""));
    let filled = fill_table(&format!("{table}item 900,\n"), HEADER, &Options::default()).unwrap().0;
    assert_eq!(filled, table + "item 900,#900\n");
}

#[test]
fn proposals_supply_pieces() {
    let table = "text,code\nab cd ef,D!\ngh ij kl mn,\n";
    let proposal = "Try:\n```\ntext.split(\" \", -2).right(1).upper() + text.unknown()\n```";
    let mut options = Options::default();
    options.guidance.proposals = Domain::Table.concrete_syntax().parse_proposals(proposal).into();
    assert!(fill_table(table, HEADER, &options).unwrap().0.ends_with("mn,L!\n"));
}

#[test]
fn each_dialect_is_preserved() {
    for expected in [
        "name,short\r\n\"Doe, Jo\",Doe\r\n\r\n,\r\n\"Roe, Al\",Roe\r\n",
        "name;short\nDoe, Jo;Doe\nRoe, Al;Roe",
        "name;short;\nDoe, Jo;Doe;\nRoe, Al;Roe;\n",
        "sep=;\nname;short\nDoe, Jo;Doe\nRoe, Al;Roe\n",
        "name\tshort\rDoe, Jo\tDoe\rRoe, Al\tRoe\r",
        "Staff list\n\nname|short\nDoe, Jo|Doe\nname|short\nRoe, Al|Roe\n\n",
        "Staff list,\n,\nname,short\n\"Doe, Jo\",Doe\n\"Roe, \"\"Al\"\"\n2\",Roe\n",
        "\"name\",\"short\"\n\"Doe, Jo\",\"Doe\"\n\"Roe, Al\",\"Roe\"\n",
    ] {
        let (before, after) = expected.rsplit_once("Roe").unwrap();
        assert_eq!(
            fill_table(&[before, after].concat(), HEADER, &Options::default()).unwrap().0,
            expected
        );
    }
    let headerless =
        fill_table("Doe, Jo;Doe\nRoe, Al;\n", TableFormat::default(), &Options::default());
    assert_eq!(headerless.unwrap().0, "Doe, Jo;Doe\nRoe, Al;Roe\n");
}

#[test]
fn ambiguous_and_malformed_tables_are_rejected_with_their_cause() {
    for (text, format, expected) in [
        (
            "name,initial\nAda Byron,A\nBo Li,B\n",
            TableFormat::default(),
            "table:1:1: this row may be a header",
        ),
        (
            "Title\nfruit,weight\nfig 3,3\nplum 12,12\n",
            TableFormat::default(),
            "table:2:1: this row may be a header",
        ),
        (
            "Report, May\nname,initial\nAda Byron,A\nBo Li,B\n",
            HEADER,
            "table:2:1: this row may be a header",
        ),
        ("who,\nAda Byron,Byron\nBo Li,Li\n", HEADER, "table:1:1: `who` may be a title"),
        (
            "a;b,a\nc;d,c\n",
            TableFormat::default(),
            "table:1:1: every row has both commas and semicolons",
        ),
        ("ab,a\n\"cd,c\nef,e\n", TableFormat::default(), "table:2:1: cell 1 opens a quote"),
        (
            "ab,a\ncd,\"c\nef,e\n\"gh\",g\n",
            TableFormat::default(),
            "table:2:1: cell 2 opens a quote",
        ),
        ("ab,a\r\n\r\nc,d,e\r\n", TableFormat::default(), "table:3:1: this row has 3 cell(s)"),
        (
            "ab,a,\ncd,c,\n",
            TableFormat::default(),
            "table:1:1: the last column, the output, is empty",
        ),
        ("ab,a\nab,b\n", TableFormat::default(), "table:2:1: line 1 has the same inputs"),
        ("ab\ncd\n", TableFormat::default(), "table:1:1: expected inputs and an output"),
        ("in,out\n", HEADER, "table:1:1: there is no example"),
        ("\n", HEADER, "table:1:1: the table has no row"),
    ] {
        let error = TableTask::read(&build_source(text), &format, None).err().unwrap_or_default();
        assert!(error.starts_with(expected), "{text}: {error}");
    }
}

#[test]
fn empty_outputs_are_examples_only_on_request() {
    let count_examples = |is_empty_output_known| {
        let format = TableFormat { is_empty_output_known, ..HEADER };
        let task =
            TableTask::read(&build_source("in,out\na1,1\nb, \n\"\",\"\"\n,\n"), &format, None);
        task.unwrap().problem().constraints.len()
    };
    assert_eq!([false, true].map(count_examples), [1, 3]);
}

#[test]
fn no_written_cell_is_a_formula() {
    let filled = apply_program(
        "out = text.after(\":\", 1)",
        "text\na:=1+1\nb:-2.5\nc:-x\n@d: +e\n\"f:\"\"g\"\",h\"\n",
    );
    let expected = "text,out\na:=1+1,'=1+1\nb:-2.5,-2.5\nc:-x,'-x\n'@d: +e,' +e\n\"f:\"\"g\"\",h\",\"\"\"g\"\",h\"\n";
    assert_eq!(filled.unwrap(), expected);
}

#[test]
fn methods_compute_their_documented_values() {
    for (input, methods, expected) in [
        ("e\u{301}cole", "left(1)", "e\u{301}"),
        ("a--b--c", "split(\"--\", -2)", "b"),
        ("a b", "split(\" \", 3)", ""),
        ("v 1.20.3 x", "match(Version, 1)", "1.20.3"),
        ("3-4", "match(Number, -1)", "4"),
        ("1 22 333 4444", "match(Digits3, 1).pad_right(5, \".\")", "333.."),
        ("hello. WORLD", "capitalize()", "Hello. world"),
        ("-$1,234.50", "number().text()", "-1234.50"),
        ("1.5e3", "number().text()", "1500"),
        ("-0.004", "number().format_number(\"0.00\")", "0.00"),
        ("12345678.5", "number().format_number(\"#,##,##0\")", "1,23,45,679"),
        ("1234.5", "number().format_number(\"#.##0,00\")", "1.234,50"),
        ("2.5", "number().format_number(\"??0.???\")", "  2.5  "),
        ("-7", "number().round_to_zero(5).plus(x1.length()).text()", "-3"),
        ("7", "number().divided_by(0).text()", ""),
        (
            "at 2021-01-03T23:50:00Z",
            "date(\"\").round_time_up(\"15m\").format_date(\"%F %R %G-W%V\")",
            "2021-01-04 00:00 2021-W01",
        ),
        ("1.2.03", "date(\"M/D/Y, D.M.Y\").format_date(\"%-d%o %b %Y\")", "1st Feb 2003"),
        ("31 Jan 2024", "date(\"\").add_time(\"1mo\").format_date(\"%F\")", "2024-02-29"),
        ("2020-W53-5", "date(\"\").format_date(\"%F\")", "2021-01-01"),
        ("45000", "date(\"serial\").format_date(\"%F\")", "2023-03-15"),
        ("30 Feb 2023", "date(\"\").format_date(\"%F\")", ""),
        ("May 2020", "date(\"\").format_date(\"%d\")", ""),
    ] {
        let filled = apply_program(&format!("x2 = x1.{methods}"), &format!("{input}\t\n"));
        assert_eq!(filled, Ok(format!("{input}\t{expected}\n")), "{methods}");
    }
}

#[test]
fn saved_programs_find_their_columns_by_name() {
    let program = "[Full name] = first + \" \" + [Last name].upper()";
    let appended = apply_program(program, "Last name;first\nLi;Bo\n");
    assert_eq!(appended.unwrap(), "Last name;first;Full name\nLi;Bo;Bo LI\n");
    let filled = apply_program(program, "Full name,first,Last name\n,Bo,Li\nkept,Al,Wu\n");
    assert_eq!(filled.unwrap(), "Full name,first,Last name\nBo LI,Bo,Li\nkept,Al,Wu\n");
    for (program, expected) in [
        ("c = a + missing", "table:1:9: unknown column `missing`"),
        ("c = a.left(", "table:1:12: expected a column"),
        ("c = a.left(-1)", "table:1:7: an argument of `left`"),
        ("c = a.number()", "table:1:7: expected a value of sort String"),
    ] {
        let error = apply_program(program, "a,b\n1,2\n").unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
}
