fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        let mut window = world.window(vec![0.0])?;
        window.fence(|_| window.lock_all(|epoch| epoch.put(&[1.0], 0, 0)))
    })
}
