; DeepCoder's list language in first-order form.
; `St` keeps the elements above the literal and `Gt` those below it. `getindex` counts from 1.

(List List (
  (Variable List)
  (take List Number) (drop List Number) (sort List) (reverse List)
  (filterSt List Literal) (filterGt List Literal) (filterEq List Literal) (filterNeq List Literal)
  (filterMod List Literal) (filterNmod List Literal)
  (mapPlus List Literal) (mapMult List Literal) (mapDiv List Literal) (mapPow List Literal)
  (zipwithPlus List List) (zipwithMinus List List) (zipwithMult List List) (zipwithMax List List) (zipwithMin List List)
  (scanl1Plus List) (scanl1Minus List) (scanl1Mult List) (scanl1Max List) (scanl1Min List)))

(Number Int (
  (Variable Int) Literal
  (maximum List) (minimum List) (sum List) (first List) (last List) (getindex List Number)
  (countSt List Literal) (countGt List Literal) (countEq List Literal) (countNeq List Literal)
  (countMod List Literal) (countNmod List Literal)))

(Literal Int (0 1 -1 2 -2 3 -3))
