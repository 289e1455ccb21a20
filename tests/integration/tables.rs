//! Reading, learning, filling and applying programs to tables.

use itertools::Itertools;
use pretty_assertions::assert_eq;

use crate::common::TestDirectory;

#[test]
fn command_line_fills_checks_and_applies() {
    let table = "name,last\nAda Byron,Byron\nAlan Turing,\nGrace B Hopper,\n";
    let directory =
        TestDirectory::with_files(&[("names.csv", table), ("more.csv", "name\nBo Li\n")]);
    let (code, program, stderr) =
        directory.run_program("--domain table --header names.csv --predict names.csv");
    assert_eq!((code, &program[..]), (0, "last = name.match(Word, -1)\n"));
    assert!(stderr.contains("line 4: \"Grace B Hopper\" gives \"Hopper\" or "), "{stderr}");
    let filled = std::fs::read_to_string(directory.resolve_path("names.csv")).unwrap();
    assert_eq!(filled, "name,last\nAda Byron,Byron\nAlan Turing,Turing\nGrace B Hopper,Hopper\n");
    std::fs::write(directory.resolve_path("program.txt"), program).unwrap();
    assert_eq!(
        directory.capture_stdout("check --domain table --header names.csv program.txt"),
        "solved 4\n"
    );
    assert_eq!(directory.capture_stdout("--apply program.txt more.csv"), "name,last\nBo Li,Li\n");
}

#[test]
fn utf16_and_smt_grammars_are_filled() {
    let encode = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect_vec();
    let directory =
        TestDirectory::with_files(&[("words.csv", "0xc,0x4\n7,1\n0x50,0x10\n0xff00,0x100\n6,\n")]);
    std::fs::write(
        directory.resolve_path("wide.txt"),
        encode("\u{feff}é,b\t<é,b>\r\nc\t<c>\r\nü\t\r\n"),
    )
    .unwrap();
    directory.capture_stdout("--grammar strings wide.txt --predict output.txt");
    let filled = std::fs::read(directory.resolve_path("output.txt")).unwrap();
    assert_eq!(filled, encode("\u{feff}é,b\t<é,b>\r\nc\t<c>\r\nü\t<ü>\r\n"));
    directory.capture_stdout("--grammar bitvectors words.csv --predict output.txt");
    let filled = std::fs::read_to_string(directory.resolve_path("output.txt")).unwrap();
    assert!(filled.ends_with("6,0x0000000000000002\n"), "{filled}");
}

#[test]
fn verify_flag_accepts_a_program_that_z3_cannot_read() {
    let directory = TestDirectory::with_files(&[("names.csv", "ada,ADA\nwren,WREN\n")]);
    let arguments = "--domain table --no-header names.csv";
    assert_eq!(
        directory.capture_stdout(&format!("--verify {arguments}")),
        directory.capture_stdout(arguments)
    );
}
