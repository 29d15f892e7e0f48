//! The cost of one request, and what that figure rests on.

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub usd: f64,
    /// The part of it that paid for writing to the cache.
    pub cache_write_usd: f64,
    pub basis: Basis,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Basis {
    #[default]
    ListPrice,
    /// It ran in a faster tier for which no price is listed, so the cost is a lower bound.
    StandardSpeed,
    /// The model has no listed price, and this is its share of what the client recorded.
    ClientRecord,
}
