-- a
select
