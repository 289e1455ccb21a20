//! Formats responses as the settings require.

use std::borrow::Cow;

use logos::Logos;
use num_bigint::BigUint;

use super::settings::{Language, OutputMode, Personality, Settings};
use crate::problem::Term;
use crate::syntax::token::Token;
use crate::syntax::{Dialect, Posed, Printer, Query, bind_common_subterms};

/// The result to report for one problem.
#[derive(Clone, Copy)]
pub enum Reply<'a> {
    Solution(&'a [Term]),
    Infeasible,
    Fail,
}

impl Settings {
    /// Returns the status line for `reply`, which is empty if the format has none. `posed` is
    /// `None` while the input is still being read.
    pub fn get_status(&self, posed: Option<&dyn Posed>, reply: Reply<'_>) -> &'static str {
        let is_cvc4 = self.is_for_cvc4(posed.and_then(|posed| posed.downcast()));
        let default_mode =
            if is_cvc4 { OutputMode::StatusAndDef } else { OutputMode::SygusStandard };
        match (reply, is_cvc4, self.output_mode.unwrap_or(default_mode)) {
            (Reply::Solution(_), ..) if self.is_streaming => "",
            (Reply::Solution(_), _, OutputMode::StatusOrDef | OutputMode::SygusStandard) => "",
            (Reply::Solution(_), true, _) => "unsat\n",
            (Reply::Solution(_), false, _) => "feasible\n",
            (_, true, OutputMode::SygusStandard) => "(fail)\n",
            (_, true, _) => "unknown\n",
            (Reply::Infeasible, false, _) => "infeasible\n",
            (Reply::Fail, false, _) => "fail\n",
        }
    }

    /// Formats `reply` as the response to `posed`.
    pub fn format_response(&self, posed: &dyn Posed, reply: Reply<'_>) -> String {
        let status = self.get_status(Some(posed), reply);
        let Reply::Solution(bodies) = reply else { return status.into() };
        let prints_definitions = self.output_mode != Some(OutputMode::Status) || self.is_streaming;
        match posed.downcast::<Query>() {
            Some(query) => {
                let definitions =
                    prints_definitions.then(|| self.format_definitions(query, bodies));
                let annotations = self.format_solution_outputs(query, bodies);
                self.convert_literals(annotations + status + &definitions.unwrap_or_default())
            }
            None if prints_definitions => status.to_owned() + &posed.write_answer(bodies),
            None => status.into(),
        }
    }

    /// Formats the line with which cvc5 and CVC4 end a stream of solutions, if the format is
    /// theirs. Tools skip the error about the size bound, but would parse a status as a solution.
    pub fn format_stream_end(&self, posed: &dyn Posed) -> String {
        match (self.personality, self.max_applications) {
            (None, _) => String::new(),
            (_, Some(bound)) => {
                format!("(error \"Maximum term size ({bound}) for enumerative SyGuS exceeded.\")\n")
            }
            (_, None) => self.get_status(Some(posed), Reply::Fail).into(),
        }
    }

    /// Formats `term`, a response to the `find-synth` that `query` stands for.
    pub fn format_enumerated_term(&self, query: &Query, term: &Term) -> String {
        let text =
            Printer::for_body(self.select_dialect(query), &query.problem.functions[0].params)
                .format_term(term);
        self.convert_literals(if self.is_streaming {
            format!("(enum {text})\n")
        } else {
            text + "\n"
        })
    }

    /// Formats an error `message`, as an `error` response if another solver's format is used.
    pub fn format_error(&self, message: String) -> String {
        match self.personality {
            Some(_) => format!("(error \"{}\")", message.trim_end().replace('"', "\"\"")),
            None => message,
        }
    }

    /// Returns the text for `--version`, if another solver's format is used.
    pub fn format_version(&self) -> Option<String> {
        let solver = match self.personality? {
            Personality::Cvc4 => "CVC4 version 1.8",
            Personality::Cvc5 => "cvc5 version 1.5.0",
        };
        let (name, version) = (env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        Some(format!("{name} {version}, with the SyGuS interface of {solver}\n"))
    }

    /// Returns the dialect in which solutions of `query` are printed.
    pub(super) fn select_dialect(&self, query: &Query) -> Dialect {
        let version_1 = match self.output_language {
            Some(Language::Version1) => true,
            Some(Language::Version2) => false,
            _ => return query.dialect,
        };
        let c_escapes = version_1 && query.dialect.c_escapes;
        Dialect {
            version_1,
            short_sorts: version_1,
            dotted_conversions: version_1,
            c_escapes,
            ..query.dialect
        }
    }

    fn format_definitions(&self, query: &Query, bodies: &[Term]) -> String {
        let (dialect, functions) = (self.select_dialect(query), &query.problem.functions);
        let bodies: Cow<'_, [Term]> = match self.let_threshold {
            0 => bodies.into(),
            threshold => std::iter::zip(functions, bodies)
                .map(|(function, body)| bind_common_subterms(body, threshold, &function.params))
                .collect(),
        };
        let is_bare = self.is_for_cvc4(Some(query)) || self.is_streaming || self.is_version_2_0;
        if !is_bare && self.personality.is_none() {
            return dialect.response(&query.problem, &bodies);
        }
        let definitions: String = std::iter::zip(functions, &*bodies)
            .map(|(function, body)| dialect.format_definition(function, body) + "\n")
            .collect();
        if is_bare { definitions } else { format!("(\n{definitions})\n") }
    }

    /// Only CVC4 reads version 1 or has `status-or-def`, so a script that uses either was written
    /// for it.
    fn is_for_cvc4(&self, query: Option<&Query>) -> bool {
        if let Some(personality) = self.personality {
            return personality == Personality::Cvc4;
        }
        let is_scripted = self.language.is_some() || self.output_mode.is_some();
        self.language == Some(Language::Version1)
            || self.output_mode == Some(OutputMode::StatusOrDef)
            || is_scripted && query.is_some_and(|query| query.dialect.version_1)
    }

    /// Rewrites the bit-vector literals in `text` in the requested notation.
    pub(super) fn convert_literals(&self, text: String) -> String {
        if !self.prints_indexed_literals
            && !self.prints_binary_literals
            && self.personality.is_none()
        {
            return text;
        }
        let (mut converted, mut copied_length) = (String::new(), 0);
        for (_, span) in Token::lexer(&text).spanned() {
            let (digits, bits_per_digit) = match text[span.clone()].split_at_checked(2) {
                Some(("#x", digits)) => (digits, 4),
                Some(("#b", digits)) => (digits, 1),
                _ => continue,
            };
            let Some(value) = BigUint::parse_bytes(digits.as_bytes(), 1 << bits_per_digit) else {
                continue;
            };
            let width = digits.len() * bits_per_digit;
            converted += &text[copied_length..span.start];
            converted += &if self.prints_indexed_literals {
                format!("(_ bv{value} {width})")
            } else {
                let bits = value.to_str_radix(2);
                format!("#b{}{bits}", "0".repeat(width - bits.len()))
            };
            copied_length = span.end;
        }
        converted + &text[copied_length..]
    }
}
