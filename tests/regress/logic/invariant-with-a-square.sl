; The constraints are linear, but the only short invariant is not.
(set-logic NIA)
(synth-fun inv ((i Int) (sum Int) (n Int)) Bool)
(define-fun pre ((i Int) (sum Int) (n Int)) Bool (and (= i 0) (= sum 0) (>= n 0)))
(define-fun step ((i Int) (sum Int) (n Int) (i! Int) (sum! Int) (n! Int)) Bool
  (and (< i n) (= i! (+ i 1)) (= sum! (+ sum i i 1)) (= n! n)))
(define-fun post ((i Int) (sum Int) (n Int)) Bool (=> (= i 300) (= sum 90000)))
(inv-constraint inv pre step post)
(check-synth)
