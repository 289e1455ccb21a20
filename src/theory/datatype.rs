//! Algebraic datatypes and tuples. A selector applied to another constructor's value is unspecified.

use std::fmt;
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use itertools::Itertools;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::registry::{OperatorInstance, Theory};
use super::sort::{allocate_declaration_id, implement_identity, intern_sorts};
use super::{Compound, Op, Sampler, Sort, Value, Z3Encoding, quote_symbol};

/// A constructor's name, and the name and sort of each of its fields.
pub type ConstructorDeclaration = (String, Vec<(String, Sort)>);

/// A datatype as declared, possibly with sort parameters.
pub struct DatatypeDeclaration {
    id: usize,
    /// The name.
    pub name: String,
    /// The placeholders that field sorts use for the sort parameters.
    pub parameters: Vec<Sort>,
    constructors: OnceLock<Vec<ConstructorDeclaration>>,
    instances: Mutex<HashMap<&'static [Sort], &'static Datatype>>,
    is_tuple: bool,
}

/// A datatype with its sort parameters instantiated.
pub struct Datatype {
    /// Identifies the instance.
    pub id: usize,
    /// The name.
    pub name: &'static str,
    /// The declaration.
    pub declaration: &'static DatatypeDeclaration,
    /// The sort that replaces each parameter.
    pub arguments: &'static [Sort],
    constructors: OnceLock<Vec<Constructor>>,
    default_value: OnceLock<Option<Value>>,
}

/// A constructor of a [`Datatype`].
pub struct Constructor {
    /// The datatype's id, and the constructor's index in it.
    pub id: (usize, usize),
    /// The name.
    pub name: &'static str,
    /// The datatype.
    pub datatype: &'static Datatype,
    /// The name and sort of each field.
    pub fields: Vec<(&'static str, Sort)>,
}

implement_identity!(DatatypeDeclaration);
implement_identity!(Datatype);
implement_identity!(Constructor);

impl DatatypeDeclaration {
    /// Declares a datatype, whose constructors [`DatatypeDeclaration::define_constructors`] must
    /// give before any instance is inspected.
    pub fn declare(name: &str, parameter_count: usize) -> &'static DatatypeDeclaration {
        Box::leak(Box::new(DatatypeDeclaration::new(name, parameter_count)))
    }

    fn new(name: &str, parameter_count: usize) -> DatatypeDeclaration {
        DatatypeDeclaration {
            id: allocate_declaration_id(),
            name: name.into(),
            parameters: (0..parameter_count)
                .map(|index| Sort::declare_uninterpreted(format!("T{index}")))
                .collect(),
            constructors: OnceLock::new(),
            instances: Mutex::default(),
            is_tuple: false,
        }
    }

    /// Sets the constructors. Later calls have no effect.
    pub fn define_constructors(&self, constructors: Vec<ConstructorDeclaration>) {
        self.constructors.get_or_init(|| constructors);
    }

    /// The constructors, in terms of [`DatatypeDeclaration::parameters`].
    pub fn constructors(&self) -> &[ConstructorDeclaration] {
        self.constructors.get().map_or(&[], Vec::as_slice)
    }

    /// The sort with `arguments` for the parameters.
    pub fn instantiate(&'static self, arguments: &[Sort]) -> Sort {
        let arguments = intern_sorts(arguments);
        let mut instances = self.instances.lock().unwrap_or_else(PoisonError::into_inner);
        Sort::Datatype(instances.entry(arguments).or_insert_with(|| {
            Box::leak(Box::new(Datatype {
                id: allocate_declaration_id(),
                name: &self.name,
                declaration: self,
                arguments,
                constructors: OnceLock::new(),
                default_value: OnceLock::new(),
            }))
        }))
    }
}

impl Sort {
    /// `(Tuple fields...)`
    pub fn tuple(fields: &[Sort]) -> Sort {
        static BY_ARITY: LazyLock<Mutex<HashMap<usize, &'static DatatypeDeclaration>>> =
            LazyLock::new(Mutex::default);
        let declare = || {
            let (name, constructor) =
                if fields.is_empty() { ("UnitTuple", "tuple.unit") } else { ("Tuple", "tuple") };
            let tuple = DatatypeDeclaration {
                is_tuple: true,
                ..DatatypeDeclaration::new(name, fields.len())
            };
            let fields = tuple.parameters.iter().map(|&sort| ("tuple.select".to_owned(), sort));
            tuple.define_constructors(vec![(constructor.into(), fields.collect())]);
            &*Box::leak(Box::new(tuple))
        };
        let mut by_arity = BY_ARITY.lock().unwrap_or_else(PoisonError::into_inner);
        by_arity.entry(fields.len()).or_insert_with(declare).instantiate(fields)
    }

    /// The constructors; none unless this is a datatype.
    pub fn constructors(self) -> &'static [Constructor] {
        if let Sort::Datatype(datatype) = self { datatype.constructors() } else { &[] }
    }
}

impl Datatype {
    /// The constructors, in the order declared.
    pub fn constructors(&'static self) -> &'static [Constructor] {
        let DatatypeDeclaration { parameters, .. } = self.declaration;
        let instantiate = |(index, (name, fields)): (usize, &'static ConstructorDeclaration)| {
            let fields = fields.iter().map(|(name, sort)| {
                (name.as_str(), sort.substitute_parameters(parameters, self.arguments))
            });
            Constructor { id: (self.id, index), name, datatype: self, fields: fields.collect() }
        };
        self.constructors.get_or_init(|| {
            self.declaration.constructors().iter().enumerate().map(instantiate).collect()
        })
    }

    /// Whether this is a tuple sort.
    pub fn is_tuple(&self) -> bool {
        self.declaration.is_tuple
    }

    /// A value of the least depth; `None` if the datatype is not well-founded.
    pub(super) fn get_default_value(&'static self) -> Option<Value> {
        let find_fixed_point = || {
            let sorts = Sort::collect_reachable([Sort::Datatype(self)]);
            let mut found: HashMap<&'static Datatype, Value> = HashMap::default();
            while !found.contains_key(self) {
                let lookup = |datatype: &'static Datatype| found.get(datatype).cloned();
                let construct = |constructor: &'static Constructor| {
                    let fields =
                        constructor.field_sorts().map(|sort| Value::build_default(sort, &lookup));
                    Some((
                        constructor.datatype,
                        constructor.construct(fields.collect::<Option<_>>()?)?,
                    ))
                };
                let added = sorts
                    .iter()
                    .filter(
                        |sort| matches!(sort, Sort::Datatype(next) if !found.contains_key(next)),
                    )
                    .filter_map(|sort| {
                        let by_arity = sort
                            .constructors()
                            .iter()
                            .sorted_by_key(|constructor| constructor.fields.len());
                        by_arity.filter_map(construct).next()
                    })
                    .collect_vec();
                if added.is_empty() {
                    return None;
                }
                found.extend(added);
            }
            found.remove(self)
        };
        self.default_value.get_or_init(find_fixed_point).clone()
    }
}

impl Constructor {
    /// The sorts of the fields.
    pub fn field_sorts(&self) -> impl Iterator<Item = Sort> + Clone {
        self.fields.iter().map(|&(_, sort)| sort)
    }

    /// The value with `fields`; `None` if it is too large.
    pub fn construct(&'static self, fields: Vec<Value>) -> Option<Value> {
        Compound::build(Op::Datatype(DatatypeOp::Construct(self)), fields).map(Value::Record)
    }

    /// The constructor's name in z3's queries and models.
    pub fn format_for_z3(&self) -> String {
        format!("c{}_{}", self.id.0, self.id.1)
    }

    /// The name of the selector of field `index` in z3's queries.
    pub fn format_selector_for_z3(&self, index: usize) -> String {
        format!("{}_{index}", self.format_for_z3())
    }

    /// Whether the sorts of the fields leave a sort parameter undetermined.
    fn needs_annotation(&self) -> bool {
        fn mentions(sort: Sort, parameter: Sort) -> bool {
            sort == parameter || sort.arguments().iter().any(|&inner| mentions(inner, parameter))
        }
        let declaration = self.datatype.declaration;
        let fields = &declaration.constructors()[self.id.1].1;
        let is_mentioned =
            |&parameter: &Sort| fields.iter().any(|field| mentions(field.1, parameter));
        !declaration.parameters.iter().all(is_mentioned)
    }
}

impl Value {
    /// The constructor and the fields, if this is a value of a datatype.
    pub fn as_record(&self) -> Option<(&'static Constructor, &[Value])> {
        let Value::Record(record) = self else { return None };
        let Op::Datatype(DatatypeOp::Construct(constructor)) = record.op else { return None };
        Some((constructor, &record.operands))
    }
}

/// An operator on a datatype.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DatatypeOp {
    /// The constructor.
    Construct(&'static Constructor),
    /// The selector of the constructor's field with this index.
    Select(&'static Constructor, u32),
    /// `(_ is constructor)`
    Test(&'static Constructor),
    /// `(_ update selector)`: replaces the field, and leaves another constructor's value unchanged.
    Update(&'static Constructor, u32),
}

impl Theory for DatatypeOp {
    /// The names are the user's, so the parser resolves them.
    fn from_name(_: &str, _: &[u32]) -> Option<Self> {
        None
    }

    fn name(self) -> &'static str {
        match self {
            DatatypeOp::Construct(constructor) | DatatypeOp::Test(constructor) => constructor.name,
            DatatypeOp::Select(constructor, index) | DatatypeOp::Update(constructor, index) => {
                constructor.fields[index as usize].0
            }
        }
    }

    fn write_identifier(self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = quote_symbol(self.name());
        match self {
            DatatypeOp::Construct(constructor) if constructor.needs_annotation() => {
                write!(f, "(as {name} {})", Sort::Datatype(constructor.datatype))
            }
            DatatypeOp::Select(constructor, index) if constructor.datatype.is_tuple() => {
                write!(f, "(_ tuple.select {index})")
            }
            DatatypeOp::Update(constructor, index) if constructor.datatype.is_tuple() => {
                write!(f, "(_ tuple.update {index})")
            }
            DatatypeOp::Test(_) => write!(f, "(_ is {name})"),
            DatatypeOp::Update(..) => write!(f, "(_ update {name})"),
            _ => f.write_str(&name),
        }
    }

    fn result_sort(self, operands: &[Sort]) -> Option<Sort> {
        let (DatatypeOp::Construct(constructor)
        | DatatypeOp::Select(constructor, _)
        | DatatypeOp::Test(constructor)
        | DatatypeOp::Update(constructor, _)) = self;
        let sort = Sort::Datatype(constructor.datatype);
        let field_sort = |index: u32| constructor.fields[index as usize].1;
        match self {
            DatatypeOp::Construct(_) => {
                constructor.field_sorts().eq(operands.iter().copied()).then_some(sort)
            }
            DatatypeOp::Select(_, index) => (operands == [sort]).then(|| field_sort(index)),
            DatatypeOp::Test(_) => (operands == [sort]).then_some(Sort::Bool),
            DatatypeOp::Update(_, index) => (operands == [sort, field_sort(index)]).then_some(sort),
        }
    }

    fn apply(self, operands: &[Value]) -> Option<Value> {
        if let DatatypeOp::Construct(constructor) = self {
            return constructor.construct(operands.to_vec());
        }
        let (actual, fields) = operands.first()?.as_record()?;
        match self {
            DatatypeOp::Test(constructor) => Some((actual == constructor).into()),
            DatatypeOp::Select(constructor, index) if actual == constructor => {
                Some(fields[index as usize].clone())
            }
            DatatypeOp::Update(constructor, index) if actual == constructor => {
                let mut fields = fields.to_vec();
                fields[index as usize] = operands.get(1)?.clone();
                constructor.construct(fields)
            }
            DatatypeOp::Update(..) => Some(operands[0].clone()),
            _ => None,
        }
    }

    fn is_value_constructor(self) -> bool {
        matches!(self, DatatypeOp::Construct(_))
    }

    fn encode_for_z3(self, operands: &[Sort]) -> Option<Z3Encoding> {
        let template = match self {
            DatatypeOp::Construct(constructor) if operands.is_empty() => {
                constructor.format_for_z3()
            }
            DatatypeOp::Construct(constructor) => {
                let mut fields = (0..operands.len()).map(Z3Encoding::name_operand);
                format!("({} {})", constructor.format_for_z3(), fields.join(" "))
            }
            DatatypeOp::Select(constructor, index) => {
                format!("({} a)", constructor.format_selector_for_z3(index as usize))
            }
            DatatypeOp::Test(constructor) => format!("((_ is {}) a)", constructor.format_for_z3()),
            DatatypeOp::Update(constructor, updated) => {
                let mut fields =
                    (0..constructor.fields.len()).map(|index| match index as u32 == updated {
                        true => "b".to_owned(),
                        false => format!("({} a)", constructor.format_selector_for_z3(index)),
                    });
                let name = constructor.format_for_z3();
                format!("(ite ((_ is {name}) a) ({name} {}) a)", fields.join(" "))
            }
        };
        Some(template.into())
    }

    fn list_default_operators(sort: Sort) -> Vec<OperatorInstance> {
        let mut operators = Vec::new();
        for constructor in sort.constructors() {
            operators
                .push((DatatypeOp::Construct(constructor), constructor.field_sorts().collect()));
            for index in 0..constructor.fields.len() as u32 {
                operators.push((DatatypeOp::Select(constructor, index), vec![sort]));
            }
            if sort.constructors().len() > 1 {
                operators.push((DatatypeOp::Test(constructor), vec![sort]));
            }
        }
        operators.into_iter().map(|(op, operands)| (Op::Datatype(op), operands)).collect()
    }

    fn sample_value(sort: Sort, sampler: &mut Sampler<'_>) -> Option<Value> {
        // Near the root the larger of two draws is taken, so that recursive values are not all short.
        let prefers_large = sampler.depth < sampler.distribution && sampler.rng.random_bool(0.8);
        let draws = [(); 2].map(|()| sort.constructors().choose(sampler.rng));
        let (first, second) = (draws[0]?, draws[1]?);
        let constructor =
            if prefers_large && second.fields.len() > first.fields.len() { second } else { first };
        let fields = constructor.field_sorts().map(|field| sampler.sample_part(field));
        constructor.construct(fields.collect::<Option<_>>()?)
    }
}
