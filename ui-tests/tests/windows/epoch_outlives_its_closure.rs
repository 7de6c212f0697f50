fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        let mut window = world.window(vec![0.0])?;
        let mut kept = None;
        window.lock_all(|epoch| Ok(kept = Some(epoch)))?;
        kept.unwrap().put(&[1.0], 0, 0)
    })
}
