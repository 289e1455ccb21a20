//! Formats the additional outputs that `--output` selects.

use itertools::Itertools;

use super::settings::Settings;
use crate::problem::{
    Derivation, Function, Grammar, Nonterminal, NonterminalId, Term, ensure_stack,
};
use crate::syntax::{Printer, Query, quote_symbol};

impl Settings {
    /// Formats the outputs that precede the search for a solution of `query`.
    pub fn format_query_outputs(&self, query: &Query) -> String {
        if !self.has_output_tag("sygus-grammar") {
            return String::new();
        }
        let dialect = self.select_dialect(query);
        let format_grammar = |function: &Function| {
            let (grammar, printer) =
                (&*function.grammar, Printer::for_body(dialect, &function.params));
            let nonterminals = grammar
                .nonterminals()
                .filter(|(_, nonterminal)| !nonterminal.rules.is_empty())
                .sorted_by_key(|&(id, _)| id != grammar.start())
                .collect_vec();
            let format_head = |Nonterminal { name, sort, .. }: &Nonterminal| {
                format!("{} {}", quote_symbol(name), dialect.format_sort(*sort))
            };
            let mut heads = nonterminals
                .iter()
                .map(|(_, nonterminal)| format!("({})", format_head(nonterminal)));
            let mut groups = nonterminals.iter().map(|&(id, nonterminal)| {
                let mut rules =
                    grammar.rules_of(id).map(|(_, rule)| printer.format_rule(grammar, rule));
                format!("({} ({}))", format_head(nonterminal), rules.join(" "))
            });
            let name = quote_symbol(&function.name);
            format!("(sygus-grammar {name} ({}) ({}))\n", heads.join(" "), groups.join(" "))
        };
        self.convert_literals(query.problem.functions.iter().map(format_grammar).collect())
    }

    /// Formats the outputs that precede the solution `bodies` of `query`.
    pub(super) fn format_solution_outputs(&self, query: &Query, bodies: &[Term]) -> String {
        let solution = || {
            std::iter::zip(&query.problem.functions, bodies).map(|(function, body)| {
                (function, body, Printer::for_body(self.select_dialect(query), &function.params))
            })
        };
        let mut text = String::new();
        if self.has_output_tag("sygus") {
            let terms =
                solution().map(|(_, body, printer)| printer.format_term(body)).collect_vec();
            let mut entries = std::iter::zip(&query.problem.functions, &terms)
                .map(|(function, term)| format!("({} {term})", quote_symbol(&function.name)));
            text += &format!(
                "(sygus-enum {})\n(sygus-candidate {})\n",
                terms.join(" "),
                entries.join("")
            );
        }
        for (function, body, printer) in
            solution().filter(|_| self.has_output_tag("sygus-sol-gterm"))
        {
            let (grammar, start) = (&*function.grammar, function.grammar.source_start());
            let annotated = match grammar.derive_term(body) {
                Ok(derivation) => format_derivation(grammar, start, &derivation, printer),
                Err(_) => annotate_term(&printer.format_term(body), &grammar[start].name),
            };
            text += &format!("(sygus-sol-gterm ({} {annotated}))\n", quote_symbol(&function.name));
        }
        text
    }
}

/// Formats `derivation` with each subterm annotated by the written nonterminals that derive it.
fn format_derivation(
    grammar: &Grammar,
    nonterminal: NonterminalId,
    derivation: &Derivation,
    printer: Printer<'_>,
) -> String {
    let rule = &grammar[derivation.rule()];
    let (chain, operand_ids) = grammar
        .trace_source_rule(nonterminal, derivation.rule())
        .unwrap_or((vec![nonterminal], &rule.operands));
    let operands = std::iter::zip(operand_ids, derivation.operands())
        .map(|(&id, operand)| ensure_stack(|| format_derivation(grammar, id, operand, printer)))
        .collect_vec();
    let term = rule.template().cloned().unwrap_or_else(|| grammar.build_term(derivation));
    let text = Printer { holes: &operands, ..printer }.format_term(&term);
    chain.into_iter().fold(text, |text, id| annotate_term(&text, &grammar[id].name))
}

fn annotate_term(term: &str, nonterminal_name: &str) -> String {
    format!("(! {term} :gterm {})", quote_symbol(nonterminal_name))
}
