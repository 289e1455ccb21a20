//! Parses the flags of the option table, in the syntax of `getopt_long`.
//!
//! They are removed from the command line before clap parses the rest, because registering about a
//! thousand flags with clap would take longer than solving an easy problem.

use std::ffi::OsString;
use std::iter::Peekable;

use clap::{Arg, ArgAction, Command};
use itertools::Itertools;

use super::options::{Arity, COMMON_OPTION_COUNT, OPTIONS, OptionSpec, find_option, list_options};
use super::settings::Settings;
use crate::cli::CliResult;

/// Adds the documented options to `command`, for its help text, manual page and completions.
pub fn add_help_entries(command: Command) -> Command {
    let documented = OPTIONS.iter().enumerate().filter(|(_, option)| !option.help.is_empty());
    command.args(documented.map(|(index, option)| {
        let short = option.names.split(' ').find_map(|name| name.chars().exactly_one().ok());
        let is_common = index < COMMON_OPTION_COUNT;
        let entry = Arg::new(option.name())
            .long(option.name())
            .short(short)
            .help(option.help)
            .help_heading((!is_common).then_some("For tools that call cvc5 or CVC4"))
            .hide_short_help(!is_common);
        match option.arity {
            Arity::Value(name) => entry.value_name(name),
            _ => entry.action(ArgAction::SetTrue),
        }
    }))
}

/// Applies the flags in `arguments` that are in the option table to `settings`, and returns the
/// other arguments. The flags of `command` take precedence over the table's.
pub fn extract_options(
    arguments: impl Iterator<Item = OsString>,
    command: &Command,
    settings: &mut Settings,
) -> CliResult<Vec<OsString>> {
    let (mut arguments, mut remaining) = (arguments.peekable(), Vec::new());
    while let Some(argument) = arguments.next() {
        let text = argument.to_str().unwrap_or_default();
        let is_consumed = match (text.strip_prefix("--"), text.strip_prefix('-')) {
            (Some(""), _) => {
                remaining.extend([argument].into_iter().chain(arguments));
                break;
            }
            (Some(flag), _) => apply_long_flag(flag, &mut arguments, command, settings)?,
            (_, Some(letters)) => apply_short_flags(letters, &mut arguments, settings)?,
            _ => false,
        };
        remaining.extend((!is_consumed).then_some(argument));
    }
    Ok(remaining)
}

/// Applies `--flag`, and returns whether it is in the table.
fn apply_long_flag(
    flag: &str,
    arguments: &mut Peekable<impl Iterator<Item = OsString>>,
    command: &Command,
    settings: &mut Settings,
) -> CliResult<bool> {
    let (name, value) =
        flag.split_once('=').map_or((flag, None), |(name, text)| (name, Some(text)));
    let is_own_flag = matches!(name, "help" | "version")
        || command.get_arguments().any(|own| own.get_long() == Some(name));
    if is_own_flag || name.len() < 2 {
        return Ok(false);
    }
    let (name, is_negated) = name.strip_prefix("no-").map_or((name, false), |name| (name, true));
    let option = find_option(name).or_else(|| settings.personality.and(find_by_prefix(name)));
    let Some(option) = option else { return Ok(false) };
    match (is_negated, option.arity, value) {
        (false, ..) => apply_option(&option, value, arguments, settings)?,
        (true, Arity::Value(_), _) | (true, _, Some(_)) => return Ok(false),
        (true, ..) => option.assign_value(settings, "false")?,
    }
    Ok(true)
}

/// Finds the only option whose name starts with `prefix`, as cvc5 and CVC4 do.
fn find_by_prefix(prefix: &str) -> Option<OptionSpec> {
    let has_prefix =
        |option: &OptionSpec| option.names.split(' ').any(|name| name.starts_with(prefix));
    list_options().filter(has_prefix).exactly_one().ok()
}

/// Applies a group of short flags such as `-mi` or `-Lsygus2`, and returns whether its first letter
/// is in the table.
fn apply_short_flags(
    letters: &str,
    arguments: &mut Peekable<impl Iterator<Item = OsString>>,
    settings: &mut Settings,
) -> CliResult<bool> {
    for (index, letter) in letters.char_indices() {
        let (name, rest) = letters[index..].split_at(letter.len_utf8());
        match find_option(name) {
            None if index == 0 => return Ok(false),
            None => return Err(format!("error: unexpected flag '-{letter}' in '-{letters}'")),
            Some(option) if option.arity == Arity::Switch => {
                option.assign_value(settings, "true")?
            }
            Some(option) => {
                let value = (!rest.is_empty()).then(|| rest.strip_prefix('=').unwrap_or(rest));
                return apply_option(&option, value, arguments, settings).map(|()| true);
            }
        }
    }
    Ok(!letters.is_empty())
}

/// Assigns `attached_value` to `option`, or else the next argument if the option takes one.
fn apply_option(
    option: &OptionSpec,
    attached_value: Option<&str>,
    arguments: &mut Peekable<impl Iterator<Item = OsString>>,
    settings: &mut Settings,
) -> CliResult {
    let name = option.name();
    let value = match (attached_value, option.arity) {
        (Some(value), _) => value.into(),
        (None, Arity::Switch) => "true".into(),
        (None, Arity::OptionalValue(values)) => arguments
            .next_if(|next| values.split('|').any(|value| next == value))
            .unwrap_or("true".into()),
        (None, Arity::Value(_)) => {
            arguments.next().ok_or_else(|| format!("error: '--{name}' requires a value"))?
        }
    };
    let value =
        value.to_str().ok_or_else(|| format!("error: the value of '--{name}' is not UTF-8"))?;
    let result = option.assign_value(settings, value);
    result.map_err(|cause| format!("error: invalid value '{value}' for '--{name}': {cause}"))
}
