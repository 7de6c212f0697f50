// ANCHOR: op
use reducible::{Reducible, reduce_op};

/// A number, and ten to the power of its count of digits.
#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Digits {
    value: u64,
    scale: u64,
}

const EMPTY: Digits = Digits { value: 0, scale: 1 };

reduce_op! {
    /// Writes `b` after `a`: 12 and 3 make 123.
    #[laws(associative, identity = EMPTY)]
    op Append(a: Digits, b: Digits) {
        Digits { value: a.value * b.scale + b.value, scale: a.scale * b.scale }
    }
}
// ANCHOR_END: op

fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        // ANCHOR: allreduce
        let mine = [Digits { value: (world.rank() as u64 + 1) % 10, scale: 10 }];
        let mut together = [EMPTY];
        world.allreduce(&mine, &mut together, Append)?;
        // ANCHOR_END: allreduce

        // ANCHOR: messages
        let tag = 0;
        if world.rank() == 0 {
            let mut received = mine;
            for source in 1..world.size() {
                world.recv_reduce(&mut received, source, tag, Append)?;
            }
            assert_eq!(received, together);
        } else {
            world.send(&mine, 0, tag)?;
        }
        // ANCHOR_END: messages

        // ANCHOR: window
        let mut window = world.window(vec![EMPTY])?;
        let (target, offset) = (0, 0);
        window.fence(|epoch| epoch.accumulate(&mine, target, offset, Append))?;
        if world.rank() == 0 {
            assert_eq!(window.local()?[..], together);
            println!("all three routes give {}", together[0].value);
        }
        // ANCHOR_END: window
        Ok(())
    })
}
