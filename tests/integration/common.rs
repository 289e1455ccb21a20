//! Runs the program in a temporary directory.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

/// A problem whose function doubles its argument. The smallest solution is `(+ x x)`.
pub const DOUBLE: &str = "(set-logic LIA)
(synth-fun f ((x Int)) Int ((N Int)) ((N Int (x 1 (+ N N)))))
(constraint (= (f 2) 4))
(constraint (= (f 5) 10))
(check-synth)
";

pub struct TestDirectory(tempfile::TempDir);

impl TestDirectory {
    /// Creates a directory containing `files`, given as (name, contents) pairs.
    pub fn with_files(files: &[(&str, &str)]) -> TestDirectory {
        let directory = TestDirectory(tempfile::tempdir().unwrap());
        for (name, contents) in files {
            std::fs::create_dir_all(directory.resolve_path(name).parent().unwrap()).unwrap();
            std::fs::write(directory.resolve_path(name), contents).unwrap();
        }
        directory
    }

    pub fn resolve_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn make_executable(&self, names: &[&str]) {
        for name in names {
            std::fs::set_permissions(self.resolve_path(name), PermissionsExt::from_mode(0o755))
                .unwrap();
        }
    }

    /// Returns the value of `PATH` with the subdirectory `name` in front.
    pub fn prepend_to_path(&self, name: &str) -> String {
        format!("{}:{}", self.resolve_path(name).display(), std::env::var("PATH").unwrap())
    }

    /// Builds the command for the program with `arguments`, split as by a shell, and with all three
    /// streams piped.
    pub fn build_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_narcissus-sygus"));
        command.args(shlex::split(arguments).unwrap()).current_dir(&self.0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs the program and returns its exit code, stdout and stderr.
    pub fn run_program(&self, arguments: &str) -> (i32, String, String) {
        let Output { status, stdout, stderr } = self.build_command(arguments).output().unwrap();
        (
            status.code().unwrap(),
            String::from_utf8(stdout).unwrap(),
            String::from_utf8(stderr).unwrap(),
        )
    }

    /// Runs the program, asserts that it exits with 0, and returns its stdout.
    pub fn capture_stdout(&self, arguments: &str) -> String {
        let (code, stdout, stderr) = self.run_program(arguments);
        assert_eq!(code, 0, "{arguments}: {stderr}");
        stdout
    }
}

pub fn send_signal(child: &std::process::Child, signal: i32) {
    // SAFETY: the child has not been reaped, so the id is still its own.
    assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
}
