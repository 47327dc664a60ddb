//! Calls: of user functions, aggregates, window properties and built-in functions, in that order.

use sqlparser::ast::{
    self, DuplicateTreatment, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments,
    NullTreatment,
};
use weir_functions::aggregate::{self, Aggregate};
use weir_functions::coercion::common_type_of;
use weir_functions::{Expr, scalar};
use weir_plan::Time;
use weir_types::function::FunctionKind;
use weir_types::{Error, Result};

use super::aggregate::BoundCall;
use super::expr::ExprBinder;
use super::{Binder, refuse};
use crate::ast::At;
use crate::catalog::simple_name;
use crate::rel::Role;

/// A call's name in upper case, and its arguments if they are all plain expressions.
pub(super) fn plain_call(expr: &ast::Expr) -> Option<(String, Vec<&ast::Expr>)> {
    let ast::Expr::Function(function) = expr else { return None };
    Some((
        function.name.to_string().to_uppercase(),
        arguments(function).ok().filter(|_| function.over.is_none())?,
    ))
}

pub(super) fn argument_list(function: &ast::Function) -> &[FunctionArg] {
    if let FunctionArguments::List(list) = &function.args { &list.args } else { &[] }
}

fn is_distinct(function: &ast::Function) -> bool {
    matches!(&function.args, FunctionArguments::List(list) if list.duplicate_treatment == Some(DuplicateTreatment::Distinct))
}

fn clauses(function: &ast::Function) -> &[FunctionArgumentClause] {
    if let FunctionArguments::List(list) = &function.args { &list.clauses } else { &[] }
}

/// It may stand inside the parentheses or after them.
fn null_treatment(function: &ast::Function) -> Option<NullTreatment> {
    match clauses(function) {
        [FunctionArgumentClause::IgnoreOrRespectNulls(treatment)] => Some(*treatment),
        _ => function.null_treatment,
    }
}

fn arguments(function: &ast::Function) -> Result<Vec<&ast::Expr>> {
    let treats_nulls = null_treatment(function).is_some();
    refuse(&[
        (!function.within_group.is_empty(), "WITHIN GROUP"),
        (
            treats_nulls && !function.name.to_string().eq_ignore_ascii_case("ARRAY_AGG"),
            "IGNORE NULLS or RESPECT NULLS on anything but ARRAY_AGG",
        ),
        (
            !matches!(clauses(function), [] | [FunctionArgumentClause::IgnoreOrRespectNulls(_)]),
            "a clause among a function's arguments",
        ),
        (matches!(function.args, FunctionArguments::Subquery(_)), "a subquery as a function's only argument"),
    ])?;
    match argument_list(function) {
        [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)]
            if function.name.to_string().eq_ignore_ascii_case("COUNT") =>
        {
            Ok(Vec::new())
        }
        list => list
            .iter()
            .map(|arg| match arg {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Ok(expr),
                other => Err(Error::unsupported(format_args!("the argument `{other}`"))),
            })
            .collect(),
    }
}

impl Binder<'_> {
    pub(super) fn is_aggregate(&self, function: &ast::Function) -> bool {
        let Ok(name) = simple_name(&function.name) else { return false };
        match (self.user_function(&function.name).unwrap_or_default(), name.value.to_uppercase()) {
            (Some(user), _) => matches!(user.1.kind(), FunctionKind::Aggregate { .. }),
            (None, name) => aggregate::is_built_in(&name, function.over.is_some()),
        }
    }
}

impl ExprBinder<'_> {
    pub(super) fn function(&mut self, function: &ast::Function) -> Result<Expr> {
        let (ident, args) = (simple_name(&function.name)?, arguments(function)?);
        let (name, zone) = (ident.value.to_uppercase(), self.binder.zone());
        if let Some(window) = &function.over {
            return self.over(&name, function, window);
        }
        let misplaced = || {
            Error::invalid(format_args!("the aggregate {ident} cannot stand here"))
                .with_help("aggregates belong in SELECT and HAVING, and not inside one another")
        };
        if self.binder.is_aggregate(function) {
            let grouping = self.grouping.as_deref_mut().ok_or_else(misplaced)?;
            let mut of_one_row = ExprBinder {
                deferred: Some(&mut grouping.deferred),
                ..ExprBinder::new(self.binder, self.scope)
            };
            if let Some(call) = of_one_row.aggregate_call(function)? {
                return Ok(grouping.add_call(call));
            }
        }
        let user = self.binder.user_function(&function.name)?;
        if user.is_some_and(|(_, info)| *info.kind() == FunctionKind::Table) {
            return Err(Error::invalid(format_args!("`{ident}` is a table function, so it belongs in FROM"))
                .with_help(format_args!("write FROM t, LATERAL TABLE({ident}(...))")));
        }
        if is_distinct(function) || function.filter.is_some() {
            return Err(Error::invalid(format_args!(
                "`{name}` is no known aggregate, so it takes neither DISTINCT nor FILTER"
            )));
        }
        if ["GROUPING", "GROUPING_ID", "GROUP_ID"].contains(&name.as_str()) && user.is_none() {
            let keys = self.bind_all(args)?;
            return self.grouping.as_ref().ok_or_else(misplaced)?.indicator(&keys, zone);
        }
        if let Some((definition, info)) = user {
            return Expr::call_user(definition, info, self.bind_all(args)?, zone);
        }
        if let Some(property) = self.window_property(&name, &args)? {
            return Ok(property);
        }
        match self.bind_all(args)? {
            args if name == "CURRENT_WATERMARK"
                && !args.iter().all(|arg| self.role(arg).and_then(Role::time) == Some(Time::Event)) =>
            {
                Err(Error::invalid("CURRENT_WATERMARK takes an event time attribute"))
            }
            // As in Flink, it stays a time attribute or a window's edge.
            mut args if name == "COALESCE" && self.is_never_replaced(&args) => Ok(args.swap_remove(0)),
            args if name == "CURRENT_DATABASE" && args.is_empty() => Ok(self.binder.current_database()),
            args if scalar::names().any(|known| known == name) => {
                self.binder.with_batch_clock(self.call(&name, args)?)
            }
            _ => {
                let built_in: Vec<&str> = scalar::names().chain(aggregate::names()).collect();
                let known = built_in.into_iter().chain(self.binder.function_names());
                Err(Error::invalid(format_args!("unknown function `{}`", ident.value))
                    .suggesting(&name, known))
                .at_name(ident)
            }
        }
    }

    /// That of an input's column.
    fn role(&self, expr: &Expr) -> Option<&Role> {
        let column = self.scope.rel.columns.get(expr.as_column()?).filter(|_| self.navigation.is_none())?;
        Some(&column.role).filter(|role| **role != Role::Plain)
    }

    /// Whether the first of these has a role and the type of all, and is never NULL.
    fn is_never_replaced(&self, args: &[Expr]) -> bool {
        let has_sets = self.grouping.as_ref().is_some_and(|grouping| grouping.has_sets());
        let common = common_type_of(args.iter().map(|arg| &arg.ty));
        args.first().is_some_and(|first| {
            self.role(first).is_some()
                && !first.ty.nullable
                && !has_sets
                && common.is_ok_and(|ty| ty.kind == first.ty.kind)
        })
    }

    /// The call, if it is of an aggregate.
    pub(super) fn aggregate_call(&mut self, function: &ast::Function) -> Result<Option<BoundCall>> {
        if !self.binder.is_aggregate(function) {
            return Ok(None);
        }
        let (name, zone) = (&simple_name(&function.name)?.value, self.binder.zone());
        let (mut args, mut distinct) = (self.bind_all(arguments(function)?)?, is_distinct(function));
        let (aggregate, args) = match (self.binder.user_function(&function.name)?, name.to_uppercase()) {
            (Some(user), _) => Aggregate::bind_user(&user.0, &user.1, args, zone)?,
            (None, name) => {
                distinct &= name != "MIN" && name != "MAX";
                if name == "COUNT" && !distinct {
                    // COUNT(1) is COUNT(*).
                    args.retain(|arg| arg.as_literal().is_none_or(|value| value.is_null()));
                }
                Aggregate::built_in(
                    &name,
                    args,
                    null_treatment(function) == Some(NullTreatment::IgnoreNulls),
                    zone,
                )?
            }
        };
        let filter = function
            .filter
            .as_deref()
            .map(|filter| self.bind(filter)?.into_condition().at(filter))
            .transpose()?;
        let call = BoundCall { aggregate, args, distinct, filter };
        call.check_retraction(self.scope.rel.updating && function.over.is_none()).map(|()| Some(call))
    }
}
