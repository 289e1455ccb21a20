; Text from text. The constants are taken from the examples.

(Start String (
  (Variable String) (Constant String)
  (str.++ Start Start) (str.replace Start Start Start) (str.at Start Number) (str.substr Start Number Number)
  (str.from_int Number) (ite Test Start Start)))

(Number Int (
  (Constant Int)
  (+ Number Number) (- Number Number) (* Number Number) (div Number Divisor) (mod Number Divisor)
  (str.len Start) (str.to_int Start) (str.indexof Start Start Number)))

(Divisor Int ((Constant Int)))

(Test Bool (
  (= Number Number) (< Number Number)
  (str.prefixof Start Start) (str.suffixof Start Start) (str.contains Start Start)))
