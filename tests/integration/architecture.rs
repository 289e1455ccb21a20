//! Checks that module dependencies follow the order in `ARCHITECTURE.md`.

use pretty_assertions::assert_eq;

#[test]
fn modules_depend_only_on_earlier_layers() {
    let document = std::fs::read_to_string("ARCHITECTURE.md").unwrap();
    let modules: Vec<&str> =
        document.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
    let entries = std::fs::read_dir("src").unwrap().map(|entry| entry.unwrap().path());
    assert_eq!(modules.len(), entries.filter(|path| path.is_dir()).count());

    for (index, module) in modules.iter().enumerate() {
        for file in walkdir::WalkDir::new(format!("src/{module}")).into_iter().map(Result::unwrap) {
            if file.file_name() == "tests.rs" {
                continue;
            }
            let source = std::fs::read_to_string(file.path()).unwrap_or_default();
            for later in &modules[index + 1..] {
                assert!(
                    !source.contains(&format!("crate::{later}")),
                    "{} uses {later}",
                    file.path().display()
                );
            }
        }
    }
}
