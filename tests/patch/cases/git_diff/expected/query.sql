++ b
select 1
