//! The closed sets of values that only the tables have.

named_enum! {
    pub enum Lead { Interrupt, Rejection }
}

named_enum! {
    pub enum Notable {
        Compaction,
        Interrupt,
        ApiError,
        RateLimit,
        ContextFull,
        Commit,
        PullRequestCreated,
        PullRequestLinked,
    }
}

named_enum! {
    pub enum CallKind { Shell, Read, Search, Change, Delegate, Ask, Plan, Tasks, Skill, Web, Other }
}
