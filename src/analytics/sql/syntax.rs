//! Small questions about a parsed query.

use std::ops::ControlFlow;

use anyhow::Result;
use sqlparser::ast::{
    BinaryOperator, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Visit, visit_expressions,
};
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::Parser;

use crate::shell::effects::among;

const AGGREGATES: &str = "array_agg avg corr count covar covar_pop covar_samp first group_concat last listagg max median \
                          min quantile_cont quantile_disc stddev stddev_samp stdev stdev_samp string_agg sum total var \
                          var_samp variance";

pub fn is_named(call: &Function, names: &str) -> bool {
    among(names, &call.name.to_string().to_lowercase())
}

/// With or without a window.
pub fn aggregates(call: &Function) -> bool {
    is_named(call, AGGREGATES)
}

pub fn is_aggregate(part: &Expr) -> bool {
    matches!(part, Expr::Function(call) if call.over.is_none() && aggregates(call))
}

pub fn is_column(part: &Expr) -> bool {
    matches!(part, Expr::Identifier(_) | Expr::CompoundIdentifier(_))
}

pub fn holds(node: &impl Visit, is_wanted: impl Fn(&Expr) -> bool) -> bool {
    visit_expressions(node, |part| if is_wanted(part) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        .is_break()
}

/// Without `*`.
pub fn arguments(call: &Function) -> Vec<&Expr> {
    let FunctionArguments::List(list) = &call.args else { return Vec::new() };
    let plain = list.args.iter().filter_map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => Some(value),
        _ => None,
    });
    plain.collect()
}

/// The parts of `a AND b AND c`, or of such a chain with another operator. It takes no stack, however long.
pub fn links(chain: Expr, operator: &BinaryOperator) -> Vec<Expr> {
    let (mut open, mut links) = (vec![chain], Vec::new());
    while let Some(part) = open.pop() {
        match part {
            Expr::BinaryOp { left, op, right } if op == *operator => open.extend([*right, *left]),
            Expr::Nested(inner) if matches!(&*inner, Expr::BinaryOp { op, .. } if op == operator) => open.push(*inner),
            link => links.push(link),
        }
    }
    links
}

pub fn parse(sql: &str) -> Result<Expr> {
    Ok(Parser::new(&GenericDialect).with_recursion_limit(1000).try_with_sql(sql)?.parse_expr()?)
}
