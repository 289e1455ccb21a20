//! Errors with source locations.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

pub(super) type SyntaxResult<T> = Result<T, SyntaxError>;

/// An error in the input, with its location.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    /// The byte range of the error.
    pub span: Range<usize>,
    /// The cause.
    pub message: String,
}

/// The number of characters of a long source line shown on each side of the error.
const CONTEXT_CHARS: usize = 100;

impl SyntaxError {
    /// An error at `span`.
    pub fn new(span: Range<usize>, message: impl Into<String>) -> SyntaxError {
        SyntaxError { span, message: message.into() }
    }

    /// The line and column in `source`, both from 1. Lines end at LF, and columns count characters.
    pub fn get_position(&self, source: &str) -> (usize, usize) {
        let (before, _) = self.split_error_line(source);
        let lines_before =
            source[..source.floor_char_boundary(self.span.start)].matches('\n').count();
        (lines_before + 1, before.chars().count() + 1)
    }

    /// Formats `FILE:LINE:COLUMN: cause`, then the source line with `span` underlined.
    pub fn render(&self, file: &str, source: &str) -> String {
        let (line, column) = self.get_position(source);
        let (before, after) = self.split_error_line(source);
        let sanitize = |c: char| if c.is_control() { ' ' } else { c };
        let before: String =
            before.chars().skip((column - 1).saturating_sub(CONTEXT_CHARS)).map(sanitize).collect();
        let after: String = after.chars().take(CONTEXT_CHARS).map(sanitize).collect();
        let underlined_len = after
            .floor_char_boundary(self.span.len())
            .max(after.ceil_char_boundary(1.min(after.len())));
        let annotation = AnnotationKind::Primary.span(before.len()..before.len() + underlined_len);
        let snippet =
            Snippet::source(format!("{before}{after}")).line_start(line).annotation(annotation);
        let excerpt = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
        let message: String = self.message.chars().take(4 * CONTEXT_CHARS).map(sanitize).collect();
        format!("{file}:{line}:{column}: {message}\n{excerpt}")
    }

    /// Returns the line of `source` that contains the error, split at `span.start`.
    fn split_error_line<'a>(&self, source: &'a str) -> (&'a str, &'a str) {
        let (before, after) = source.split_at(source.floor_char_boundary(self.span.start));
        let before = before.rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}');
        (before, after.split('\n').next().unwrap_or_default().trim_end())
    }
}
