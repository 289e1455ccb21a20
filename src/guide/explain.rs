//! Formats reports on repair, fragment mining and ranking.

use super::{
    ConcreteSyntax, GuidanceModel, MismatchKind, RepairHole, RewriteStep, UntypedNode, UntypedTerm,
};
use crate::problem::{Function, Term};
use crate::theory::Value;

/// Terms in a report are cut after this many characters.
const MAX_TERM_CHARS: usize = 160;

/// A result of semantic repair or of ranking.
#[derive(Clone, Debug)]
pub enum Finding {
    /// A program of the full theory satisfies the constraints.
    Program {
        /// What kind of program it is.
        origin: &'static str,
        /// The program.
        body: Term,
    },
    /// A subterm of the last program was replaced.
    Rewrite(RewriteStep),
    /// The last program was reconstructed in the grammar.
    Reconstructed {
        /// The node count of the result.
        size: u32,
        /// The number of generated inputs on which it agrees with the program, and their total.
        agreement: (u32, u32),
    },
    /// The last program could not be reconstructed.
    NotReconstructed,
    /// Another program satisfies the examples and differs from the solution.
    Disagreement {
        /// An input on which they differ.
        input: Vec<Value>,
        /// The outputs of the solution and of `alternative`.
        outputs: [Option<Value>; 2],
        /// The other program.
        alternative: Term,
    },
    /// No program that was found differs from the solution.
    NoDisagreement,
}

impl Finding {
    /// Formats the finding about `function` as lines.
    pub fn format_lines(&self, function: &Function, syntax: &dyn ConcreteSyntax) -> String {
        let format_term = |term: &Term| {
            if term.size() > UntypedTerm::MAX_SIZE {
                return format!("a term of {} nodes", term.size());
            }
            let text = syntax.format_term(term, function, &["?".into()]);
            match text.char_indices().nth(MAX_TERM_CHARS) {
                Some((end, _)) => format!("{} ...", &text[..end]),
                None => text,
            }
        };
        join_lines(&match self {
            Finding::Program { origin, body } => {
                vec![format!(
                    "{origin} for {} satisfies the constraints: {}",
                    function.name,
                    format_term(body)
                )]
            }
            Finding::Rewrite(RewriteStep {
                original,
                replacement,
                method,
                agreement: (agreed, total),
            }) => vec![
                format!("    {}", format_term(original)),
                format!("      -> {}", format_term(replacement)),
                format!("      {method}; equal on {agreed} of {total} inputs"),
            ],
            Finding::Reconstructed { size, agreement: (agreed, total) } => {
                vec![format!(
                    "    in the grammar with {size} nodes; equal on {agreed} of {total} generated inputs"
                )]
            }
            Finding::NotReconstructed => vec!["    not reconstructed in the grammar".into()],
            Finding::Disagreement { input, outputs, alternative } => {
                let call = input
                    .iter()
                    .fold(function.name.to_string(), |call, argument| format!("{call} {argument}"));
                let [first, second] = outputs
                    .each_ref()
                    .map(|output| output.as_ref().map_or("no value".into(), Value::to_string));
                vec![
                    format!("the examples are ambiguous on ({call})"),
                    format!("    {first} from the solution"),
                    format!("    {second} from {}", format_term(alternative)),
                ]
            }
            Finding::NoDisagreement => {
                vec![format!(
                    "no other program found for {} differs on generated inputs",
                    function.name
                )]
            }
        })
    }
}

/// Proposal text is untrusted, so control characters must not reach the terminal.
fn join_lines(lines: &[String]) -> String {
    lines.iter().map(|line| line.replace(char::is_control, " ") + "\n").collect()
}

impl GuidanceModel {
    /// Lists each repaired proposal with the cause of each hole, then the fragments, marking those
    /// used in `solution`.
    pub fn explain_proposals(
        &self,
        function: &Function,
        syntax: &dyn ConcreteSyntax,
        solution: Option<&Term>,
    ) -> String {
        let format_sketch = |sketch| {
            let (template, holes) = self.sketches.build_template(&self.base_grammar, sketch);
            let holes: Vec<String> = holes
                .iter()
                .map(|&nonterminal| format!("?{}", self.base_grammar[nonterminal].name))
                .collect();
            (syntax.format_term(&template, function, &holes), template)
        };
        let mut lines = Vec::new();
        let total: u32 = self.proposals.iter().map(|proposal| proposal.count).sum();
        lines.push(format!(
            "proposals for {}: {total} read, {} distinct",
            function.name,
            self.proposals.len()
        ));
        for proposal in &self.proposals {
            lines.push(format!("{:>5}x {}", proposal.count, format_sketch(proposal.sketch).0));
            lines.extend(
                proposal.holes.iter().map(|hole| format!("         {}", self.describe_hole(hole))),
            );
        }
        lines.push(format!(
            "fragments: {} mined, * where the solution uses one",
            self.fragments.len()
        ));
        let subterms = solution.map(Term::collect_subterms).unwrap_or_default();
        for fragment in &self.fragments {
            let (text, template) = format_sketch(fragment.sketch);
            let mark = if subterms.iter().any(|subterm| subterm.match_template(&template).is_some())
            {
                '*'
            } else {
                ' '
            };
            lines.push(format!("{:>5}x {mark} {text}", fragment.occurrences));
        }
        join_lines(&lines)
    }

    /// Describes the mismatch that caused `hole`.
    pub fn describe_hole(&self, hole: &RepairHole) -> String {
        let expected = &self.base_grammar[hole.nonterminal].name;
        let quote_root = |term: &UntypedTerm| match term.node() {
            UntypedNode::Literal(value) => format!("`{value}`"),
            UntypedNode::Param(index) => format!("parameter {}", index + 1),
            UntypedNode::Name(name) => format!("`{name}`"),
        };
        match &hole.mismatch {
            MismatchKind::MissingOperand => format!("?{expected}: an operand is missing"),
            MismatchKind::WrongNonterminal(term) => {
                format!("?{expected}: {} belongs to another nonterminal", quote_root(term))
            }
            MismatchKind::NoMatchingRule(term) => {
                format!("?{expected}: no rule of the grammar matches {}", quote_root(term))
            }
        }
    }
}
