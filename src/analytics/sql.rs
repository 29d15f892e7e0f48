//! Read-only SQL over the tables, on polars.

use std::ops::ControlFlow;

use anyhow::Result;
use jiff::Timestamp;
use polars::prelude::{AnyValue, IntoLazy, TimeUnit};
use polars::sql::SQLContext;
use serde::ser::{Serialize, SerializeMap, Serializer};
use sqlparser::ast::{Expr, Function, Visit, visit_expressions};
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::Parser;

use super::frames::{self, Source, Table};
use crate::shell::effects::among;
use crate::support::failure::could_not_run;
use crate::support::text;

const ORDER_HINT: &str = "To order by an aggregate, name it in the SELECT with AS, and order by that name.";
const HINT: &str =
    "`harness sql --schema` lists the tables and columns, and `harness query NAME --show` prints examples.";

#[derive(Clone, serde::Serialize)]
#[serde(untagged)]
pub enum Value {
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    Time(Timestamp),
    Text(String),
}

pub struct Answer {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

impl Serialize for Answer {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let row = |row: &Vec<Value>| {
            self.columns
                .iter()
                .cloned()
                .zip(row.iter().map(|value| serde_json::json!(value)))
                .collect::<serde_json::Map<_, _>>()
        };
        let mut out = out.serialize_map(Some(2))?;
        out.serialize_entry("columns", &self.columns)?;
        out.serialize_entry("rows", &self.rows.iter().map(row).collect::<Vec<_>>())?;
        out.end()
    }
}

/// The tables that a query names, and so the only ones that need loading.
pub fn tables_in(query: &str) -> Result<Vec<Table>> {
    let code = regex!(r"(?s)'[^']*'|--[^\n]*|/\*.*?\*/").replace_all(query, " ").to_lowercase();
    let mut words =
        code.split(|character: char| !character.is_alphanumeric() && character != '_').filter(|word| !word.is_empty());
    refuse_what_polars_gets_wrong(query)?;
    if !matches!(words.next(), Some("select" | "with" | "values"))
        || words.clone().any(|word| word.starts_with("read_") && code.contains(&format!("{word}(")))
    {
        return Err(could_not_run("the query must open with SELECT or WITH, and read only harness's own tables", HINT));
    }
    Ok(frames::all().into_iter().filter(|table| words.clone().any(|word| word == table.name)).collect())
}

/// polars runs these without an error, and gives wrong figures. A query that cannot be parsed is left to it.
fn refuse_what_polars_gets_wrong(query: &str) -> Result<()> {
    let statements = Parser::parse_sql(&GenericDialect, query).unwrap_or_default();
    let is_column = |part: &Expr| matches!(part, Expr::Identifier(_) | Expr::CompoundIdentifier(_));
    let is_one_of = |function: &Function, names: &str| among(names, &function.name.to_string().to_lowercase());
    let is_aggregate = |part: &Expr| match part {
        Expr::Function(inner) => inner.over.is_none() && is_one_of(inner, "avg count max median min sum"),
        _ => false,
    };
    let fault = visit_expressions(&statements, |part| match part {
        Expr::Function(call) if call.over.is_some() && holds(&call.args, is_aggregate) => {
            ControlFlow::Break(could_not_run(
                "polars cannot run a window over an aggregate",
                "Aggregate in a WITH clause, and put the window in the query around it.",
            ))
        }
        Expr::Function(call) if is_one_of(call, "sum") && !holds(&call.args, is_column) => ControlFlow::Break(
            could_not_run("polars adds a constant up only once for each group", "Write COUNT(*), times the constant."),
        ),
        _ => ControlFlow::Continue(()),
    });
    fault.break_value().map_or(Ok(()), Err)
}

fn holds(node: &impl Visit, is_wanted: impl Fn(&Expr) -> bool) -> bool {
    visit_expressions(node, |part| if is_wanted(part) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        .is_break()
}

pub fn run(query: &str, source: &Source) -> Result<Answer> {
    let mut context = SQLContext::new();
    for table in tables_in(query)? {
        context.register(table.name, table.frame(source)?.lazy());
    }
    // polars panics on some SQL that it does not support.
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| context.execute(query)?.collect()));
    let explain = |error: polars::prelude::PolarsError| {
        text::clip(error.to_string().split("\n\nResolved plan").next().unwrap_or_default(), 400)
    };
    let frame = outcome
        .map_err(|_| "polars does not support it".to_owned())
        .and_then(|frame| frame.map_err(explain))
        .map_err(|cause| {
        could_not_run(
            format!("the query failed: {cause}"),
            if regex!(r"(?i)order by[^)]*\(").is_match(query) { ORDER_HINT } else { HINT },
        )
    })?;
    let row = |index| frame.columns().iter().map(|column| column.get(index).map_or(Value::Null, value)).collect();
    Ok(Answer {
        columns: frame.columns().iter().map(|column| column.name().to_string()).collect(),
        rows: (0..frame.height()).map(row).collect(),
    })
}

fn value(value: AnyValue) -> Value {
    let time = |count: i64, unit| {
        let nanoseconds = i128::from(count)
            * match unit {
                TimeUnit::Milliseconds => 1_000_000,
                TimeUnit::Microseconds => 1000,
                TimeUnit::Nanoseconds => 1,
            };
        Timestamp::from_nanosecond(nanoseconds).map_or(Value::Null, Value::Time)
    };
    match value {
        AnyValue::Null => Value::Null,
        AnyValue::Boolean(flag) => Value::Boolean(flag),
        AnyValue::Datetime(count, unit, _) | AnyValue::DatetimeOwned(count, unit, _) => time(count, unit),
        _ if value.is_integer() => value.extract().map_or(Value::Null, Value::Integer),
        _ if value.is_float() => value.extract().map_or(Value::Null, Value::Float),
        _ => Value::Text(value.get_str().map_or_else(|| value.to_string(), str::to_owned)),
    }
}
