//! The `narcissus-sygus` program.

fn main() -> std::process::ExitCode {
    narcissus_sygus::run_command_line(std::env::args_os().collect(), None).into()
}
