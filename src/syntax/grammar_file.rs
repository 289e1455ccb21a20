//! A grammar in a file of its own: `(Name Sort (production ...))` for each nonterminal, as in a
//! `synth-fun`.

use super::environment::Environment;
use super::sexpr::{SExpr, SExprKind, SExprParser};
use super::{SyntaxError, grammars};
use crate::problem::{Binding, Grammar};
use crate::theory::{Signature, Sort};

/// A grammar that is not yet bound to a function's parameters.
#[derive(Debug)]
pub struct GrammarFile<'a> {
    environment: Environment,
    groups: Vec<SExpr<'a>>,
}

impl<'a> GrammarFile<'a> {
    /// Parses `text`, which may use the symbols of `signature` in addition to those of SMT-LIB.
    pub fn parse(
        text: &'a str,
        signature: Option<&'static Signature>,
    ) -> Result<GrammarFile<'a>, SyntaxError> {
        let groups = SExprParser::new(text, 0).collect::<Result<Vec<_>, _>>()?;
        if groups.is_empty() {
            return Err(SyntaxError::new(0..1, "there is no nonterminal"));
        }
        Ok(GrammarFile { environment: Environment { signature, ..Environment::default() }, groups })
    }

    /// The sort of the first nonterminal.
    pub fn parse_first_sort(&self) -> Result<Sort, SyntaxError> {
        self.parse_group_sort(&self.groups[0])
    }

    /// Builds the grammar of a function with `params`. The start symbol is `Start`, or else the
    /// first nonterminal of sort `result`.
    pub fn into_grammar(
        mut self,
        params: &[Binding],
        result: Sort,
    ) -> Result<Grammar, SyntaxError> {
        let start = self
            .groups
            .iter()
            .position(|group| self.parse_group_sort(group).is_ok_and(|sort| sort == result));
        self.groups.swap(0, start.unwrap_or(0));
        let rules = SExpr { span: self.groups[0].span.clone(), kind: SExprKind::List(self.groups) };
        grammars::parse_grammar(&self.environment, params, result, None, &rules)
    }

    fn parse_group_sort(&self, group: &SExpr<'_>) -> Result<Sort, SyntaxError> {
        match group.as_application() {
            Some((_, [sort, _])) => self.environment.parse_sort(sort),
            _ => Err(group.make_error("expected `(Name Sort (production ...))`")),
        }
    }
}
