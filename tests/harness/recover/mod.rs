//! How `recover` grades, what git adds to it, and how it hands files over.

mod grades;
mod handing_over;
mod with_git;
