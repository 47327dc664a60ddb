//! What a built-in aggregate is declared with, and how a call finds it.

use weir_types::time::Zone;
use weir_types::{Error, Result, SqlType, TypeKind, Value};

use super::built_in::AGGREGATES;
use super::{Aggregate, AggregateKind};
use crate::Expr;

pub(super) struct Definition {
    pub names: &'static [&'static str],
    pub needs_over: bool,
    /// The type rule. `None` refuses the arguments.
    pub bind: fn(&Call) -> Result<Option<Bound>>,
    /// The result, for one whose state has a [`Shape`](super::shape::Shape).
    pub finish: Option<Finish>,
}

/// Takes the aggregate, its constant and its state.
pub(super) type Finish = fn(&Aggregate, &Value, &[Value]) -> Result<Value>;
/// The kind, the result's type, and the arguments as it takes them: converted, and without the constants.
pub(super) type Bound = (AggregateKind, SqlType, Vec<Expr>);

pub(super) struct Call<'a> {
    pub name: &'a str,
    pub args: &'a [Expr],
    pub types: &'a [TypeKind],
    pub ignores_nulls: bool,
    pub zone: &'a Zone,
}

/// The aggregates that can stand in any `GROUP BY`.
pub fn names() -> impl Iterator<Item = &'static str> {
    AGGREGATES.iter().filter(|own| !own.needs_over).flat_map(|own| own.names).copied()
}

pub fn is_built_in(name: &str, has_over: bool) -> bool {
    find(name).is_some_and(|own| has_over || !own.needs_over)
}

pub(super) fn find(name: &str) -> Option<&'static Definition> {
    AGGREGATES.iter().find(|own| own.names.contains(&name))
}

impl Aggregate {
    /// Also returns the arguments as the aggregate takes them.
    pub fn built_in(
        name: &str,
        args: Vec<Expr>,
        ignores_nulls: bool,
        zone: &Zone,
    ) -> Result<(Self, Vec<Expr>)> {
        let types = |args: &[Expr]| Vec::from_iter(args.iter().map(|arg| arg.ty.kind.clone()));
        let call = Call { name, args: &args, types: &types(&args), ignores_nulls, zone };
        let Some((kind, result, args)) = find(name).map_or(Ok(None), |own| (own.bind)(&call))? else {
            let given = Vec::from_iter(call.types.iter().map(ToString::to_string));
            return Err(Error::invalid(format_args!("cannot apply `{name}` to ({})", given.join(", "))));
        };
        Ok((Self::new(kind, types(&args), result), args))
    }
}
