//! Sorts. The components of a compound sort are interned, so [`Sort`] is `Copy`.

use std::borrow::Cow;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, PoisonError};

use foldhash::HashSet;
use itertools::Itertools;

use super::{Datatype, FloatFormat};

/// The type of a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Sort {
    /// Booleans.
    Bool,
    /// Unbounded integers.
    Int,
    /// Sequences of code points.
    String,
    /// Bit-vectors of this width.
    BitVec(u32),
    /// A sort of a domain outside SMT-LIB, by name. It may hold any [`Value`](super::Value).
    Domain(&'static str),
    /// Real numbers.
    Real,
    /// Arrays with this index sort and element sort.
    Array(&'static [Sort; 2]),
    /// Finite sets of this element sort.
    Set(&'static Sort),
    /// Sequences of this element sort.
    Seq(&'static Sort),
    /// Functions: the parameter sorts, then the result sort.
    Function(&'static [Sort]),
    /// An algebraic datatype or a tuple sort.
    Datatype(&'static Datatype),
    /// A sort declared by `declare-sort`.
    Uninterpreted(&'static UninterpretedSort),
    /// Regular languages.
    RegLan,
    /// IEEE 754 numbers of this format.
    Float(FloatFormat),
    /// IEEE 754 rounding modes.
    RoundingMode,
}

/// Returns the one shared copy of `sorts`.
pub(super) fn intern_sorts(sorts: &[Sort]) -> &'static [Sort] {
    static INTERNED: LazyLock<Mutex<HashSet<&'static [Sort]>>> = LazyLock::new(Mutex::default);
    let mut interned = INTERNED.lock().unwrap_or_else(PoisonError::into_inner);
    interned.get(sorts).copied().unwrap_or_else(|| {
        let leaked: &'static [Sort] = sorts.to_vec().leak();
        interned.insert(leaked);
        leaked
    })
}

/// Returns a number that no other declaration in this process has.
pub(super) fn allocate_declaration_id() -> usize {
    static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
    NEXT_ID.fetch_add(1, Relaxed)
}

/// Implements equality and order by `id`, and hashing by `name`, which is the same in every run.
macro_rules! implement_identity {
    ($type:ty) => {
        impl PartialEq for $type {
            fn eq(&self, other: &Self) -> bool {
                self.id == other.id
            }
        }

        impl Eq for $type {}

        impl Ord for $type {
            fn cmp(&self, other: &Self) -> std::cmp::Ordering {
                self.id.cmp(&other.id)
            }
        }

        impl PartialOrd for $type {
            fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
                Some(self.cmp(other))
            }
        }

        impl std::hash::Hash for $type {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.name.hash(state);
            }
        }

        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&self.name)
            }
        }
    };
}
pub(super) use implement_identity;

/// A non-empty sort with no operators but equality.
pub struct UninterpretedSort {
    /// Identifies the declaration.
    pub id: usize,
    /// The text of the sort.
    pub name: String,
}

implement_identity!(UninterpretedSort);

impl Sort {
    /// `(Array index element)`
    pub fn array(index: Sort, element: Sort) -> Sort {
        Sort::Array(intern_sorts(&[index, element]).try_into().expect("the length is 2"))
    }

    /// `(Set element)`
    pub fn set(element: Sort) -> Sort {
        Sort::Set(element.intern())
    }

    /// `(Seq element)`
    pub fn seq(element: Sort) -> Sort {
        Sort::Seq(element.intern())
    }

    /// `(-> params result)`, flattened if `result` is a function sort; `result` if there are no
    /// parameters.
    pub fn function(params: &[Sort], result: Sort) -> Sort {
        match (params, result) {
            ([], _) => result,
            (_, Sort::Function(rest)) => Sort::Function(intern_sorts(&[params, rest].concat())),
            _ => Sort::Function(intern_sorts(&[params, &[result]].concat())),
        }
    }

    /// Declares a new uninterpreted sort that is printed as `name`.
    pub fn declare_uninterpreted(name: String) -> Sort {
        let id = allocate_declaration_id();
        Sort::Uninterpreted(Box::leak(Box::new(UninterpretedSort { id, name })))
    }

    /// Returns the one shared copy of the sort.
    pub fn intern(self) -> &'static Sort {
        &intern_sorts(&[self])[0]
    }

    /// The bit width, if this is a bit-vector sort.
    pub fn width(self) -> Option<u32> {
        match self {
            Sort::BitVec(width) => Some(width),
            _ => None,
        }
    }

    /// The index and element sorts of an array, or of a function as a curried array.
    pub fn as_map(self) -> Option<(Sort, Sort)> {
        match self {
            Sort::Array(&[index, element]) | Sort::Function(&[index, element]) => {
                Some((index, element))
            }
            Sort::Function([index, rest @ ..]) => Some((*index, Sort::Function(rest))),
            _ => None,
        }
    }

    /// The sorts that the sort's constructor is applied to.
    pub fn arguments(self) -> &'static [Sort] {
        match self {
            Sort::Array(sorts) => sorts,
            Sort::Set(element) | Sort::Seq(element) => std::slice::from_ref(element),
            Sort::Function(sorts) => sorts,
            Sort::Datatype(datatype) => datatype.arguments,
            _ => &[],
        }
    }

    /// The sorts of the direct parts of a value: its indices, elements or fields.
    pub fn list_components(self) -> Vec<Sort> {
        match self {
            Sort::Datatype(datatype) => datatype
                .constructors()
                .iter()
                .flat_map(|constructor| constructor.field_sorts())
                .collect(),
            _ => self.arguments().to_vec(),
        }
    }

    /// Returns `sorts` and their transitive components, each once, in breadth-first order.
    pub fn collect_reachable(sorts: impl IntoIterator<Item = Sort>) -> Vec<Sort> {
        let mut seen = HashSet::default();
        let mut reached: Vec<Sort> = sorts.into_iter().filter(|&sort| seen.insert(sort)).collect();
        let mut next_index = 0;
        while let Some(sort) = reached.get(next_index) {
            next_index += 1;
            reached.extend(sort.list_components().into_iter().filter(|&part| seen.insert(part)));
        }
        reached
    }

    /// The number of nodes when the sort is written out.
    pub fn count_nodes(self) -> usize {
        1 + self.arguments().iter().map(|argument| argument.count_nodes()).sum::<usize>()
    }

    /// Replaces each of `parameters` by the element of `arguments` at its index.
    pub fn substitute_parameters(self, parameters: &[Sort], arguments: &[Sort]) -> Sort {
        if let Some(index) = parameters.iter().position(|&parameter| parameter == self) {
            return arguments[index];
        }
        let substitute = |sort: &Sort| sort.substitute_parameters(parameters, arguments);
        match (self, &self.arguments().iter().map(substitute).collect_vec()[..]) {
            (Sort::Array(_), &[index, element]) => Sort::array(index, element),
            (Sort::Set(_), &[element]) => Sort::set(element),
            (Sort::Seq(_), &[element]) => Sort::seq(element),
            (Sort::Function(_), [params @ .., result]) => Sort::function(params, *result),
            (Sort::Datatype(datatype), sorts) => datatype.declaration.instantiate(sorts),
            _ => self,
        }
    }

    /// The text of the sort without its arguments.
    pub fn format_name(self) -> Cow<'static, str> {
        match self {
            Sort::Bool => "Bool".into(),
            Sort::Int => "Int".into(),
            Sort::String => "String".into(),
            Sort::BitVec(width) => format!("(_ BitVec {width})").into(),
            Sort::Domain(name) => name.into(),
            Sort::Real => "Real".into(),
            Sort::Array(_) => "Array".into(),
            Sort::Set(_) => "Set".into(),
            Sort::Seq(_) => "Seq".into(),
            Sort::Function(_) => "->".into(),
            Sort::Datatype(datatype) => quote_symbol(datatype.name),
            Sort::Uninterpreted(sort) => sort.name.as_str().into(),
            Sort::RegLan => "RegLan".into(),
            Sort::Float(format) => format!("(_ FloatingPoint {format})").into(),
            Sort::RoundingMode => "RoundingMode".into(),
        }
    }

    /// The sort in z3's queries, where every declared name is generated.
    pub fn format_for_z3(self) -> String {
        match (self, self.as_map()) {
            (_, Some((index, element))) => {
                format!("(Array {} {})", index.format_for_z3(), element.format_for_z3())
            }
            (Sort::Set(element), _) => format!("(Array {} Bool)", element.format_for_z3()),
            (Sort::Seq(element), _) => format!("(Seq {})", element.format_for_z3()),
            (Sort::Datatype(datatype), _) => format!("D{}", datatype.id),
            (Sort::Uninterpreted(sort), _) => format!("U{}", sort.id),
            _ => self.to_string(),
        }
    }

    /// Whether equal values of the sort have equal representations, so that `=` may compare them.
    /// This is false for regular languages and `lambda`s.
    pub fn has_canonical_values(self) -> bool {
        !matches!(self, Sort::RegLan | Sort::Function(_))
    }
}

impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.format_name();
        match self.arguments() {
            [] => f.write_str(&name),
            arguments => write!(f, "({name} {})", arguments.iter().format(" ")),
        }
    }
}

/// Returns `name`, between bars if it would not parse as a simple symbol.
pub fn quote_symbol(name: &str) -> Cow<'_, str> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "~!@$%^&*_-+=<>.?/".contains(c);
    let looks_numeric = name.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit());
    let is_reserved = matches!(
        name,
        "" | "_" | "!" | "let" | "true" | "false" | "forall" | "exists" | "as" | "par" | "match"
    );
    if name.chars().all(allowed) && !looks_numeric && !is_reserved {
        name.into()
    } else {
        format!("|{name}|").into()
    }
}
