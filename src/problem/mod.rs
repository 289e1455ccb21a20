//! Terms, grammars, derivations, constraints and examples, independent of concrete syntax.

mod binder;
mod default_grammar;
mod derivation;
mod evaluate;
mod examples;
mod grammar;
mod input_table;
mod kernel;
mod oracle;
mod recursion;
mod rewrite;
mod scoping;
mod term;
#[cfg(test)]
mod tests;
mod weights;

use std::sync::Arc;

pub use binder::{Binder, BinderKind, get_source_name};
pub use default_grammar::GrammarContext;
pub use derivation::{Derivation, DerivationError};
pub use evaluate::Evaluator;
pub use examples::{Example, Specification};
pub use grammar::{Grammar, GrammarBuilder, Nonterminal, NonterminalId, Rule, RuleBody, RuleId};
pub use input_table::InputTable;
pub use kernel::{Definedness, Kernel, Registers};
pub use oracle::{Oracle, OracleKind};
pub use recursion::RecursiveGroup;
pub use recursion::link_bodies;
pub use term::{Head, Macro, Node, Symbol, Term, ensure_stack};
pub use weights::{Objective, WeightSymbol};

use crate::theory::Sort;

/// A named and sorted parameter or variable.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    /// The name.
    pub name: Symbol,
    /// The sort.
    pub sort: Sort,
}

/// The meaning of a sort's name: a `define-sort`, a `declare-sort` or a datatype.
#[derive(Clone, Debug)]
pub struct SortDefinition {
    /// The name.
    pub name: Symbol,
    /// The placeholders that `sort` uses for the sort parameters.
    pub parameters: Vec<Sort>,
    /// The sort that the name stands for.
    pub sort: Sort,
}

/// A function to synthesize.
#[derive(Clone, Debug)]
pub struct Function {
    /// The name.
    pub name: Symbol,
    /// The parameters, which a body references as [`Node::Param`].
    pub params: Vec<Binding>,
    /// The sort of the result.
    pub sort: Sort,
    /// The grammar to search: the user's, or the default one if there is none.
    pub grammar: Arc<Grammar>,
    /// Whether the user gave the grammar. If not, any term of the logic is a legal body.
    pub restricted: bool,
    /// An upper bound on [`Function::compute_weight`] of the body to search for.
    pub max_weight: Option<u32>,
    /// The index and name of each function to synthesize that a body may call, under the features
    /// `:fwd-decls` and `:recursion`.
    pub callees: Vec<(usize, Symbol)>,
    /// Arguments with unknown outputs, on which a body should preferably be defined.
    pub unlabeled_inputs: Vec<Box<[crate::theory::Value]>>,
}

impl Function {
    /// A function whose body must derive from `grammar`.
    pub fn new(name: &str, params: Vec<Binding>, grammar: Grammar) -> Function {
        let sort = grammar[grammar.start()].sort;
        Function {
            name: name.into(),
            params,
            sort,
            grammar: Arc::new(grammar),
            restricted: true,
            max_weight: None,
            callees: Vec::new(),
            unlabeled_inputs: Vec::new(),
        }
    }

    /// The name of the function at `index`, if a body may call it.
    pub fn get_callee_name(&self, index: usize) -> Option<&Symbol> {
        self.callees.iter().find(|callee| callee.0 == index).map(|callee| &callee.1)
    }

    /// Sums the weights of the productions in `body`. The weight of a production with no `:weight`
    /// is its size.
    pub fn compute_weight(&self, body: &Term) -> u32 {
        let derivation =
            self.grammar.has_weights().then(|| self.grammar.derive_term(body).ok()).flatten();
        derivation.map_or(body.size(), |derivation| derivation.weight())
    }

    /// A function whose body may be any term of `logic`.
    pub fn unrestricted(name: &str, params: Vec<Binding>, sort: Sort, logic: &str) -> Function {
        Function::with_default_grammar(
            name,
            params,
            sort,
            &GrammarContext { logic, ..GrammarContext::default() },
        )
    }

    /// A function whose body may be any term over the symbols of `context`.
    pub fn with_default_grammar(
        name: &str,
        params: Vec<Binding>,
        sort: Sort,
        context: &GrammarContext<'_>,
    ) -> Function {
        let grammar = default_grammar::build_default_grammar(&params, sort, context);
        Function { restricted: false, ..Function::new(name, params, grammar) }
    }
}

/// A synthesis problem: find bodies of `functions` under which, for all values of `variables`, the
/// assumptions imply the constraints.
///
/// A solution is a slice of terms: one body for each function, in order.
#[derive(Clone, Debug, Default)]
pub struct Problem {
    /// The name given to `set-logic`, without a `PBE_`, `Inv_` or `CHC_` prefix; empty if there was
    /// none.
    pub logic: String,
    /// The functions to find, which constraints call as `Head::Function`.
    pub functions: Vec<Function>,
    /// The `define-fun`s, in order of definition.
    pub macros: Vec<Arc<Macro>>,
    /// The recursive definitions, in order of definition.
    pub recursive_groups: Vec<Arc<RecursiveGroup>>,
    /// The named sorts, in order of definition.
    pub sorts: Vec<SortDefinition>,
    /// The universally quantified variables, which constraints reference as [`Node::Variable`].
    pub variables: Vec<Binding>,
    /// Boolean terms that may be assumed.
    pub assumptions: Vec<Term>,
    /// Boolean terms that must hold.
    pub constraints: Vec<Term>,
    /// The variables that stand for weights of the solution instead of for all values.
    pub weight_symbols: Vec<WeightSymbol>,
    /// The external programs that solving and checking run.
    pub oracles: Vec<Oracle>,
    /// What `optimize-synth` optimizes, most significant first.
    pub objectives: Vec<Objective>,
}
