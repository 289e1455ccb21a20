//! The option table, which serves both the command line and `set-option`.
//!
//! [`OPTIONS`] has the options that have an effect. `inert_options.txt` names those that tune the
//! internals of cvc5 1.0 to 1.5 or of CVC4 1.8, and the synthesis options of earlier releases. In
//! that file `name` is a switch, `name=` takes a value, and `name[a|b]` is a switch in some
//! releases and takes one of those values in others.

use std::str::FromStr;
use std::time::Duration;

use itertools::Itertools;

use super::settings::{Language, OutputMode, Personality, Settings, StatsFormat};
use crate::cli::CliResult;

/// The number of evaluated programs that counts as one of cvc5's resource units.
const PROGRAMS_PER_RESOURCE_UNIT: u64 = 1000;
const INERT_OPTIONS: &str = include_str!("inert_options.txt");
const OUTPUT_TAGS: &str = "sygus sygus-grammar sygus-sol-gterm raw-benchmark block-model \
    deep-restart incomplete inst inst-strategy learned-lits lemmas normalize options-auto oracles \
    portfolio post-asserts pre-asserts rare-db rare-db-expert subs sygus-enumerator \
    timeout-core-benchmark trigger trusted-proof-steps unsat-core-benchmark unsat-core-lemmas \
    unsat-core-lemmas-benchmark";

/// How an option takes its value on the command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    /// `--name` is `true`, and `--no-name` is `false`.
    Switch,
    /// The value is required. Holds its name in the help text.
    Value(&'static str),
    /// A switch, unless the next argument is one of these `|`-separated values.
    OptionalValue(&'static str),
}

type Setter = fn(&mut Settings, &str) -> CliResult;

/// A row of the table.
#[derive(Clone, Copy)]
pub struct OptionSpec {
    /// The name and its aliases, separated by spaces. A one-letter alias is a short flag.
    pub names: &'static str,
    pub arity: Arity,
    /// The response to `get-option` if the option was not set; empty for `unsupported`.
    default: &'static str,
    /// The help text; empty to hide the option.
    pub help: &'static str,
    setter: Setter,
}

const fn define_option(
    names: &'static str,
    arity: Arity,
    default: &'static str,
    help: &'static str,
    setter: Setter,
) -> OptionSpec {
    OptionSpec { names, arity, default, help, setter }
}

/// Defines a setter that assigns the expression `$value` to the field `$field`.
macro_rules! assign {
    ($($field:ident).+, |$text:pat_param| $value:expr) => {
        |settings, $text| {
            settings.$($field).+ = $value;
            Ok(())
        }
    };
}

/// The number of leading rows of [`OPTIONS`] that `-h` lists.
pub const COMMON_OPTION_COUNT: usize = 3;

/// The options that have an effect.
#[rustfmt::skip]
pub const OPTIONS: &[OptionSpec] = {
    use Arity::{Switch, Value};
    &[
    define_option("seed s random-seed sat-random-seed", Value("N"), "0",
        "Seeds every random choice [default: 0]",
        assign!(seed, |text| parse_number(text)?)),
    define_option("stats statistics", Switch, "false",
        "Print counters on stderr after each response; --stats=json prints them as JSON",
        assign!(stats_format, |text| parse_choice(text, &[
            ("text", Some(StatsFormat::Text)), ("json", Some(StatsFormat::Json)),
            ("true", Some(StatsFormat::Text)), ("false", None),
        ])?)),
    define_option("quiet q", Switch, "false",
        "Print no reasons and no progress on stderr",
        assign!(has_quiet_flag, |text| parse_boolean(text)?)),
    define_option("compat", Value("cvc4|cvc5"), "",
        "Respond in that solver's format [default: the program's name, if it starts with one]",
        assign!(personality, |text| Some(parse_choice(text, &[
            ("cvc4", Personality::Cvc4), ("cvc5", Personality::Cvc5),
        ])?))),
    define_option("lang L input-language language", Value("LANGUAGE"), "auto",
        "sygus, sygus1 or sygus2. sygus1 selects CVC4's response format",
        |settings, text| {
            let language = parse_language(text)?;
            settings.parser_options.is_version_1 =
                (language != Language::AnyVersion).then_some(language == Language::Version1);
            settings.language = Some(language);
            Ok(())
        }),
    define_option("output-lang output-language", Value("LANGUAGE"), "auto",
        "Print solutions in sygus1 or sygus2 [default: the input's version]",
        assign!(output_language, |text| Some(match text {
            "smt" | "smt2" | "smt2.6" | "smtlib" | "smtlib2" | "smtlib2.6" => Language::Version2,
            _ => parse_language(text)?,
        }))),
    define_option("sygus-version", Value("VERSION"), "2.1",
        "The input's version: 1.0, 2.0 or 2.1 [default: detected]",
        |settings, text| {
            settings.is_version_2_0 = text == "2.0";
            settings.parser_options.set_version(text)
        }),
    define_option("force-logic", Value("LOGIC"), "",
        "Use this logic, whatever `set-logic` says",
        assign!(parser_options.forced_logic, |text| Some(text.into()))),
    define_option("global-declarations", Switch, "false",
        "Keep declarations after `pop` and `reset-assertions`",
        assign!(parser_options.has_global_declarations, |text| parse_boolean(text)?)),
    define_option("oracles", Switch, "false",
        "Run the oracle programs that the input names; `set-option` cannot enable this",
        assign!(parser_options.allows_oracles, |text| parse_boolean(text)?)),
    define_option("parse-only preprocess-only", Switch, "false",
        "Report errors in the input, and solve nothing",
        assign!(is_parse_only, |text| parse_boolean(text)?)),
    define_option("tlimit", Value("MS"), "0",
        "Like --timeout, in milliseconds; 0 for none",
        assign!(timeout, |text| parse_limit(text)?.map(Duration::from_millis))),
    define_option("tlimit-per", Value("MS"), "0",
        "A timeout for each query, in milliseconds; 0 for none",
        assign!(query_timeout, |text| parse_limit(text)?.map(Duration::from_millis))),
    define_option("rlimit-per rlimit reproducible-resource-limit", Value("N"), "0",
        "Like --max-programs, in thousands; 0 for none",
        assign!(max_programs, |text| {
            parse_limit(text)?.map(|units| units.saturating_mul(PROGRAMS_PER_RESOURCE_UNIT))
        })),
    define_option("sygus-out", Value("MODE"), "sygus-standard",
        "The response format: sygus-standard, status, status-and-def or status-or-def",
        assign!(output_mode, |text| Some(parse_choice(text, &[
            ("sygus-standard", OutputMode::SygusStandard), ("status", OutputMode::Status),
            ("status-and-def", OutputMode::StatusAndDef), ("status-or-def", OutputMode::StatusOrDef),
        ])?))),
    define_option("output o", Value("TAG"), "",
        "Also print sygus (the candidate), sygus-sol-gterm, sygus-grammar or raw-benchmark",
        |settings, text| {
            let tags = OUTPUT_TAGS.split(' ').map(|tag| (tag, tag)).collect_vec();
            parse_choice(text, &tags).map(|tag| settings.output_tags.push(tag))
        }),
    define_option("debug-sygus", Switch, "false", "",
        |settings, text| {
            parse_boolean(text).map(|is_on| settings.output_tags.extend(is_on.then_some("sygus")))
        }),
    define_option("print-success", Switch, "false",
        "Print `success` after each command that has no other response",
        assign!(prints_success, |text| parse_boolean(text)?)),
    define_option("dag-thresh default-dag-thresh", Value("N"), "0",
        "Name subterms that occur more than N times with `let`; 0 for never",
        assign!(let_threshold, |text| parse_number(text)?)),
    define_option("bv-print-consts-in-binary", Switch, "false",
        "Print bit-vector literals as #b0101",
        assign!(prints_binary_literals, |text| parse_boolean(text)?)),
    define_option("bv-print-consts-as-indexed-symbols", Switch, "false",
        "Print bit-vector literals as (_ bv5 4)",
        assign!(prints_indexed_literals, |text| parse_boolean(text)?)),
    define_option("sygus-stream", Switch, "false",
        "Print solutions, smallest first, until a limit is reached or there are no more",
        assign!(is_streaming, |text| parse_boolean(text)?)),
    define_option("sygus-abort-size", Value("N"), "-1",
        "Print no solution that applies more than N rules with operands; -1 for no bound",
        assign!(max_applications, |text| {
            let number = text.trim_matches(['(', ')']).replace(' ', "");
            usize::try_from(parse_number::<i64>(&number)?).ok()
        })),
    define_option("sygus-fair-max", Switch, "true",
        "Apply --sygus-abort-size to each function; --no-sygus-fair-max applies it to their sum",
        assign!(is_size_summed, |text| !parse_boolean(text)?)),
    define_option("in", Value("FILE"), "stdin",
        "Read this file if no other is given",
        assign!(input_path, |text| (!matches!(text, "stdin" | "--")).then(|| text.into()))),
    define_option("regular-output-channel out", Value("FILE"), "stdout",
        "Append responses to this file, or write them to stdout or stderr",
        |settings, text| parse_channel(settings, text).map(|name| settings.regular_channel = name)),
    define_option("diagnostic-output-channel err", Value("FILE"), "stderr",
        "Append diagnostics to this file, or write them to stdout or stderr",
        |settings, text| {
            parse_channel(settings, text).map(|name| settings.diagnostic_channel = name)
        }),
    define_option("filesystem-access", Switch, "true", "",
        |settings, text| parse_boolean(text).map(|is_on| settings.denies_file_access |= !is_on)),
    define_option("verbose v", Switch, "false", "",
        |settings, text| {
            let increment = parse_boolean(text)?.into();
            settings.verbosity = settings.verbosity.saturating_add(increment);
            Ok(())
        }),
    define_option("verbosity", Value("N"), "0", "",
        |settings, text| {
            let level: i64 = parse_number(text)?;
            (settings.has_quiet_flag, settings.verbosity) = (level < 0, level.clamp(0, 2) as u8);
            Ok(())
        }),
    define_option("incremental i", Switch, "true", "", ignore_value),
    define_option("produce-models m", Switch, "false", "", ignore_value),
    define_option("trace t debug d", Value("TAG"), "", "", ignore_value),
    define_option("copyright show-config", Switch, "", "",
        assign!(info_flag, |_| Some("--version"))),
    define_option("help-regular help-option-categories show-debug-tags show-trace-tags", Switch,
        "", "",
        assign!(info_flag, |_| Some("--help"))),
    define_option("sygus-rr sygus-rr-synth sygus-rr-synth-input sygus-rr-verify", Switch, "", "",
        |settings, text| {
            settings.unsupported_options.extend((text == "true").then_some("rewrite rule synthesis"));
            Ok(())
        }),
    ]
};

impl OptionSpec {
    /// The primary name.
    pub fn name(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or_default()
    }

    /// Parses `text` and assigns it to this option.
    pub fn assign_value(&self, settings: &mut Settings, text: &str) -> CliResult {
        (self.setter)(settings, text)?;
        settings.assigned_values.retain(|(name, _)| *name != self.name());
        settings.assigned_values.push((self.name(), text.to_owned()));
        Ok(())
    }
}

/// Returns every row of the table, those that have an effect first.
pub fn list_options() -> impl Iterator<Item = OptionSpec> {
    let inert_options = INERT_OPTIONS.split_ascii_whitespace().map(|word| {
        let (name, arity) = match word.as_bytes().last() {
            Some(b'=') => (&word[..word.len() - 1], Arity::Value("VALUE")),
            Some(b']') if let Some((name, values)) = word[..word.len() - 1].split_once('[') => {
                (name, Arity::OptionalValue(values))
            }
            _ => (word, Arity::Switch),
        };
        define_option(name, arity, "", "", ignore_value)
    });
    OPTIONS.iter().copied().chain(inert_options)
}

/// Finds the option that has `name` as its name or as an alias.
pub fn find_option(name: &str) -> Option<OptionSpec> {
    list_options()
        .find(|option| option.names.contains(name) && option.names.split(' ').contains(&name))
}

/// Executes `(set-option :keyword text)`, and returns whether the option exists.
pub fn set_option(settings: &mut Settings, keyword: &str, text: &str) -> CliResult<bool> {
    let Some(option) = find_option(keyword).filter(|_| keyword.len() > 1) else { return Ok(false) };
    let result = option.assign_value(settings, text);
    result
        .map(|()| true)
        .map_err(|cause| format!("invalid value `{text}` for `:{keyword}`: {cause}"))
}

/// Returns the response to `(get-option :keyword)`, if the option has a known value.
pub fn get_option(settings: &Settings, keyword: &str) -> Option<String> {
    let option = find_option(keyword)?;
    let assigned = settings.assigned_values.iter().find(|(name, _)| *name == option.name());
    let value = assigned.map_or(option.default, |(_, value)| value);
    (!value.is_empty()).then(|| value.to_owned())
}

fn ignore_value(_: &mut Settings, _: &str) -> CliResult {
    Ok(())
}

fn parse_choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> CliResult<T> {
    let choice = choices.iter().find(|(name, _)| *name == text).map(|&(_, value)| value);
    choice.ok_or_else(|| {
        format!("expected one of {}", choices.iter().map(|(name, _)| name).join(", "))
    })
}

fn parse_boolean(text: &str) -> CliResult<bool> {
    parse_choice(text, &[("true", true), ("false", false)])
}

fn parse_number<T: FromStr<Err = std::num::ParseIntError>>(text: &str) -> CliResult<T> {
    text.parse().map_err(|error| format!("expected an integer: {error}"))
}

/// Parses a limit, for which 0 means none.
fn parse_limit(text: &str) -> CliResult<Option<u64>> {
    Ok(Some(parse_number(text)?).filter(|&limit| limit > 0))
}

fn parse_language(text: &str) -> CliResult<Language> {
    let languages = [
        ("auto", Language::AnyVersion),
        ("sygus", Language::AnyVersion),
        ("sygus1", Language::Version1),
        ("sygus2", Language::Version2),
        ("sygus2.1", Language::Version2),
    ];
    parse_choice(text, &languages)
}

fn parse_channel(settings: &Settings, name: &str) -> CliResult<Option<String>> {
    if settings.denies_file_access && !matches!(name, "stdout" | "stderr") {
        return Err("--no-filesystem-access allows only stdout and stderr".into());
    }
    Ok(Some(name.into()))
}
