//! Proposal files: `{"completions": [...]}` with one model completion per string, or plain text.

use serde::{Deserialize, Serialize};

use super::{ConcreteSyntax, Proposal};
use crate::syntax::SyntaxError;

/// The maximum size of a proposal file, in bytes.
pub const MAX_FILE_BYTES: usize = 16 << 20;
/// The maximum number of completions in a file.
pub const MAX_COMPLETIONS: usize = 10_000;
/// The maximum number of programs in a file. A completion may contain several.
pub const MAX_PROPOSALS: usize = 100_000;

/// Raw model completions, in their serialized form.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Completions {
    /// The text of each completion.
    pub completions: Vec<String>,
}

impl Completions {
    /// Parses `source` as JSON if it starts with `{`, and otherwise as a single completion.
    pub fn parse(source: &str) -> Result<Completions, SyntaxError> {
        let limit_error = |limit: usize, unit: &str| {
            Err(SyntaxError::new(
                0..0,
                format!("the proposals are over the limit of {limit} {unit}"),
            ))
        };
        if source.len() > MAX_FILE_BYTES {
            return limit_error(MAX_FILE_BYTES, "bytes");
        }
        let text = source.trim_start_matches('\u{feff}');
        if !text.trim_start().starts_with('{') {
            return Ok(Completions { completions: vec![text.to_owned()] });
        }
        match serde_json::from_str::<Completions>(text) {
            Ok(completions) if completions.completions.len() > MAX_COMPLETIONS => {
                limit_error(MAX_COMPLETIONS, "replies")
            }
            Ok(completions) => Ok(completions),
            Err(error) => {
                let line_offset: usize = text
                    .split_inclusive('\n')
                    .take(error.line().saturating_sub(1))
                    .map(str::len)
                    .sum();
                let offset =
                    (source.len() - text.len() + line_offset + error.column().saturating_sub(1))
                        .min(source.len());
                let message = error.to_string();
                Err(SyntaxError::new(
                    offset..offset + 1,
                    message.split(" at line ").next().unwrap_or_default(),
                ))
            }
        }
    }

    /// Parses the programs in the completions using `syntax`.
    pub fn parse_proposals(
        &self,
        syntax: &dyn ConcreteSyntax,
    ) -> Result<Vec<Proposal>, SyntaxError> {
        let proposals: Vec<Proposal> = self
            .completions
            .iter()
            .flat_map(|completion| syntax.parse_proposals(completion))
            .take(MAX_PROPOSALS + 1)
            .collect();
        if proposals.len() > MAX_PROPOSALS {
            return Err(SyntaxError::new(
                0..0,
                format!("the proposals are over the limit of {MAX_PROPOSALS} programs"),
            ));
        }
        Ok(proposals)
    }
}
