//! ARGA's object rules, in the language of HySynth: segment a grid into objects, filter them and
//! transform them.
//!
//! Every operator but `run` only builds a [`DomainValue::AstNode`].
//! `(run abstraction rules grid pairs)` interprets the rules; `pairs` is a tuple of alternating
//! training inputs and outputs, from which `insert` takes its library.

mod abstraction;
mod rules;
mod scene;
mod segmented_grid;

pub use abstraction::Abstraction;
pub use rules::{Action, FilterExpr, ObjectEdit, Rule, Transform};
pub use scene::{Scene, SceneDelta};
pub use segmented_grid::{Object, SegmentedGrid};

use crate::theory::domain_value::DomainValue;
use crate::theory::grid::Grid;
use crate::theory::{Primitive, Signature, Sort, Value};

/// The sort of grids.
pub const GRID: Sort = Sort::Domain("Grid");
/// The sort of the training pairs.
pub const PAIRS: Sort = Sort::Domain("Pairs");
/// The sort of rules and all their AST nodes.
pub const AST_NODE: Sort = Sort::Domain("Phrase");

/// The theory's signature.
pub static SIGNATURE: Signature = Signature {
    sorts: &[GRID, PAIRS, AST_NODE],
    primitive_groups: &[&INTERPRETER, &AST_CONSTRUCTORS],
    parse_constant: |token| {
        let keywords = Abstraction::NAMES.into_iter().chain(rules::leaf_keywords());
        Some((
            DomainValue::Keyword(keywords.into_iter().find(|keyword| *keyword == token)?).into(),
            AST_NODE,
        ))
    },
};

static INTERPRETER: [Primitive; 2] = [
    Primitive {
        name: "run",
        operands: &[AST_NODE, AST_NODE, GRID, PAIRS],
        result: GRID,
        apply: interpret_program,
    },
    Primitive {
        name: "number",
        operands: &[Sort::Int],
        result: AST_NODE,
        apply: |operands| operands.first().cloned(),
    },
];

macro_rules! ast_constructors {
    ($($name:literal $arity:literal)*) => {
        static AST_CONSTRUCTORS: [Primitive; [$($name),*].len()] = [$(Primitive {
            name: $name,
            operands: &[AST_NODE; $arity],
            result: AST_NODE,
            apply: |operands| Some(build_ast_node($name, operands)),
        }),*];
    };
}

ast_constructors! {
    "do" 2 "rule" 2 "apply" 2 "and" 2 "or" 2 "not" 1 "neighbor_of" 2
    "color_equals" 2 "size_equals" 2 "height_equals" 2 "width_equals" 2 "degree_equals" 2 "column_equals" 2 "shape_equals" 2
    "color_of" 1 "size_of" 1 "height_of" 1 "width_of" 1 "degree_of" 1 "column_of" 1 "shape_of" 1
    "direction_of" 1 "img_pts_of" 1 "mirror_axis_of" 1
    "update_color" 1 "move_node" 1 "move_node_max" 1 "extend_node" 2 "rotate_node" 1 "flip" 1 "mirror" 1
    "add_border" 1 "fill_rectangle" 2 "hollow_rectangle" 1 "insert" 3
}

fn build_ast_node(keyword: &'static str, operands: &[Value]) -> Value {
    DomainValue::AstNode(
        [DomainValue::Keyword(keyword).into()]
            .into_iter()
            .chain(operands.iter().cloned())
            .collect(),
    )
    .into()
}

fn interpret_program(operands: &[Value]) -> Option<Value> {
    let [abstraction, rules, grid, pairs] = operands else { return None };
    let (abstraction, rules) =
        (Abstraction::from_name(abstraction.as_keyword()?)?, Rule::parse_sequence(rules)?);
    let inserts = rules
        .iter()
        .flat_map(|rule| &rule.transforms)
        .any(|transform| matches!(transform, Transform::Insert { .. }));
    let library = if inserts { build_library(abstraction, pairs)? } else { Vec::new() };
    Some(DomainValue::Grid(apply_rules(grid.as_grid()?, abstraction, &rules, &library)?).into())
}

/// The result of applying `rules` to `grid`; `None` if a rule inserts an object that is not in
/// `library`.
pub fn apply_rules(
    grid: &Grid,
    abstraction: Abstraction,
    rules: &[Rule],
    library: &[Object],
) -> Option<Grid> {
    let segmented_grid = SegmentedGrid::new(grid, abstraction);
    let mut scene = Scene::new(&segmented_grid);
    rules.iter().try_for_each(|rule| scene.apply_rule(rule, &segmented_grid, library))?;
    Some(scene.render_grid())
}

/// The objects of the outputs in `pairs` that their inputs lack, in order and distinct up to
/// translation.
pub fn build_library(abstraction: Abstraction, pairs: &Value) -> Option<Vec<Object>> {
    let Value::Datum(DomainValue::Tuple(grids)) = pairs else { return None };
    let mut seen = foldhash::HashSet::default();
    let mut library = Vec::new();
    for pair in grids.as_chunks::<2>().0 {
        let old: foldhash::HashSet<_> =
            abstraction.segment_grid(pair[0].as_grid()?).into_iter().collect();
        let new = abstraction
            .segment_grid(pair[1].as_grid()?)
            .into_iter()
            .filter(|cells| !old.contains(cells));
        library.extend(
            new.filter_map(Object::new)
                .filter(|object| seen.insert(Vec::from_iter(object.normalized_cells()))),
        );
    }
    Some(library)
}
