//! Tests the verifier on logical constraints, planted problems, and the handling of z3 failures.

const DOUBLE: &str =
    "(synth-fun f ((x Int)) Int)(declare-var n Int)(constraint true)(constraint (= (f n) (+ n n)))";

/// The binary, with a shell script in place of z3.
#[cfg(all(target_os = "linux", not(feature = "z3")))]
mod with_a_faulty_z3 {
    use std::os::unix::fs::PermissionsExt;
    use std::process::{Command, Stdio};
    use std::time::Duration;

    use pretty_assertions::assert_eq;
    use tempfile::TempDir;

    fn build_solver_command(script: Option<&str>, flags: &[&str]) -> (TempDir, Command) {
        let directory = tempfile::tempdir().unwrap();
        if let Some(script) = script {
            let path = directory.path().join("z3");
            std::fs::write(&path, format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")).unwrap();
            std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
        }
        std::fs::write(directory.path().join("task.sl"), format!("{}(check-synth)", super::DOUBLE))
            .unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_narcissus-sygus"));
        command
            .arg("--verify")
            .args(flags)
            .arg("task.sl")
            .current_dir(directory.path())
            .env("PATH", directory.path());
        (directory, command)
    }

    fn assert_fails_with_reason(script: Option<&str>, flags: &[&str], reason: &str) {
        let (_folder, mut command) = build_solver_command(script, flags);
        let output = command.output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(
            (output.status.code(), &output.stdout[..]),
            (Some(0), &b"fail\n"[..]),
            "{stderr}"
        );
        assert!(stderr.contains(reason) && stderr.lines().count() == 1, "{stderr}");
    }

    fn build_constant_reply_script(reply: &str) -> String {
        format!(
            "while read -r line; do case $line in '(echo'*) echo '{reply}'; echo end-of-reply;; esac; done"
        )
    }

    /// One test, because a script that one thread is writing cannot be run while another thread
    /// forks.
    #[test]
    fn z3_failures_yield_fail_and_leave_no_process() {
        assert_fails_with_reason(None, &[], "apt install z3");
        assert_fails_with_reason(Some("exit 3"), &[], "z3 ended early");
        assert_fails_with_reason(Some(&build_constant_reply_script("unknown")), &[], "unknown");
        assert_fails_with_reason(
            Some(&build_constant_reply_script("(error \"line 1\") unsat")),
            &[],
            "error",
        );
        assert_fails_with_reason(Some("exec sleep 600"), &["--timeout", "0.2"], "time");

        let (directory, mut command) =
            build_solver_command(Some("echo $$ >new && mv new pid && exec sleep 600"), &[]);
        let mut child = command.stdout(Stdio::null()).spawn().unwrap();
        let pid = wait_until(|| std::fs::read_to_string(directory.path().join("pid")).ok());
        child.kill().unwrap();
        child.wait().unwrap();
        let status = || std::fs::read_to_string(format!("/proc/{}/status", pid.trim()));
        wait_until(|| status().ok().is_none_or(|status| status.contains("zombie")).then_some(()));
    }

    fn wait_until<T>(mut poll: impl FnMut() -> Option<T>) -> T {
        let mut attempts = (0..6000).inspect(|_| std::thread::sleep(Duration::from_millis(10)));
        attempts.find_map(|_| poll()).expect("the condition did not hold within 60 s")
    }
}
