//! Which rows are one request. Each block of a reply is a row of its own, and repeats the request's usage.

use foldhash::HashMap;

use crate::model::Mark;
use crate::model::usage::Request;

/// What a row says of its request, besides the id of its message.
#[derive(Clone, Copy)]
pub enum Provenance {
    /// It has a request id, so the API itself named the message, and names no two alike.
    Api,
    /// It came through a gateway or a cloud provider. Some give every reply the same id.
    Gateway {
        /// The row's place in its reply. Recent clients only.
        block: Option<u64>,
        /// The id is a plain word, such as `relay`.
        is_placeholder: bool,
    },
}

#[derive(Default)]
pub struct Requests {
    pub all: Vec<Request>,
    by_message: HashMap<u64, Latest>,
    /// The lines of the last prompt and the last tool result.
    pub last_prompt: u32,
    pub last_result: u32,
}

/// The last request whose message had some id.
struct Latest {
    index: usize,
    first_row: u64,
    last_line: u32,
}

impl Requests {
    /// A row that is `repeated` may still carry a later count of its request's tokens.
    pub fn add(&mut self, row: Mark, mut request: Request, provenance: Provenance, repeated: bool) {
        let message = if request.mark.uid == 0 { row.uid } else { request.mark.uid };
        let (first_row, last_line) = (row.uid, row.line);
        request.mark = Mark { uid: message, ..row };
        // An id that is not unique cannot tell the copies of a request in other files. Its first row's id can.
        if let Some(latest) = self.by_message.get(&message) {
            let index = latest.index;
            if repeated && self.all[index].mark.uid != message && latest.first_row != first_row {
                // It may be a row of any earlier request with this id.
                return;
            }
            if repeated || !self.opens_another(latest, &request, provenance) {
                self.by_message.entry(message).and_modify(|latest| latest.last_line = last_line);
                return merge(&mut self.all[index], request);
            }
            self.all[index].mark.uid = latest.first_row;
            request.mark.uid = first_row;
        } else if matches!(provenance, Provenance::Gateway { is_placeholder: true, .. }) {
            request.mark.uid = first_row;
        }
        self.by_message.insert(message, Latest { index: self.all.len(), first_row, last_line });
        self.all.push(request);
    }

    fn opens_another(&self, latest: &Latest, request: &Request, provenance: Provenance) -> bool {
        let known = &self.all[latest.index];
        match provenance {
            Provenance::Api => false,
            _ if known.mark.relayed != request.mark.relayed => false,
            Provenance::Gateway { block: Some(block), .. } => block == 0,
            // Tools start while a reply still streams, so a result can lie between two rows of one request.
            Provenance::Gateway { block: None, is_placeholder } => {
                let context_changed = known.context > 0 && request.context > 0 && known.context != request.context;
                self.last_prompt > latest.last_line
                    || (self.last_result > latest.last_line && (is_placeholder || context_changed))
            }
        }
    }
}

fn merge(known: &mut Request, later: Request) {
    if known.mark.relayed && !later.mark.relayed {
        *known = later;
    } else if known.mark.relayed == later.mark.relayed {
        known.tokens = known.tokens.max(later.tokens);
        known.context = known.context.max(later.context);
        known.web_searches = known.web_searches.max(later.web_searches);
        known.speed = known.speed.max(later.speed);
        known.us_only |= later.us_only;
        known.output_final |= later.output_final;
    }
}
